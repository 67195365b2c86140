"""The thresholds that `suggest threshold` found."""

from evalspec.metrics.catalogue import ALIASES
from evalspec.report.document import Block, Paragraph
from evalspec.report.tables import Cell, Column, Row, Table
from evalspec.report.writer import Writer


def thresholds(w: Writer) -> list[Block]:
    rows = []
    for name, model in w.results.models.items():
        for suggestion in model.suggestions:
            goal = Cell(suggestion.goal, below=name if len(w.results.models) > 1 else "")
            if suggestion.threshold is None:
                none = Cell(w.say("none"), style="absent", footnote=w.translate(suggestion.reason))
                rows.append(Row([goal, none, Cell(), Cell()]))
                continue
            # Every digit: it is an observed score, and a rounded one could select other rows.
            exact = repr(float(suggestion.threshold)).removesuffix(".0")
            once = {ALIASES.get(metric, metric): metric for metric in reversed(suggestion.metrics)}.values()
            gives = "\n".join(f"{w.metric(m)} {w.inline(e, m)}" for m, e in suggestion.metrics.items() if m in once)
            rows.append(
                Row([goal, Cell(exact, style="strong"), Cell(w.number(suggestion.value)), Cell(gives, style="lines")])
            )
    if not rows:
        return []
    columns = [
        Column(w.say("Goal"), 32, "text"),
        Column(w.say("Threshold"), 19),
        Column(w.say("Goal’s value"), 13),
        Column(w.say("At that threshold"), 36, "text"),
    ]
    text = w.say(
        "These are advice, and change no other number in this report. Each was chosen on the rows that it is "
        "measured on, so expect it to do a little worse on new ones."
    )
    return [Paragraph(text), Table(w.say("Suggested thresholds"), columns, rows)]
