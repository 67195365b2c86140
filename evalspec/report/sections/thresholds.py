"""The thresholds that `suggest threshold` found."""

from evalspec.record.types import Estimate, SuggestedThreshold
from evalspec.report.numbers import every_digit
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.tables import Cell, Col, ReportTable, Row
from evalspec.report.page.writer import Writer
from evalspec.tasks.catalogue import aliases


def thresholds(w: Writer) -> list[Element]:
    suggestions = [(name, own) for name, model in w.results.models.items() for own in model.suggestions]
    if not suggestions:
        return []
    columns = [
        Col(w.say("Goal"), 20, "text"),
        Col(w.say("Threshold"), 13),
        Col(w.say("On the rows that chose it"), 34, "text"),
    ]
    text = w.say(
        "These are advice, and change no other number in this report. Each was chosen on the rows that it is "
        "measured on, so expect it to do a little worse on new ones."
    )
    if any(suggestion.held_out for _, suggestion in suggestions):
        columns.append(Col(w.say("On held-out rows"), 33, "text"))
        text = w.say(
            "These are advice, and change no other number in this report. The rows that chose a threshold flatter "
            "it. The held-out figures are what to expect of new rows: each row was judged by the threshold that "
            "other rows chose."
        )
    rows = [Row(*_cells(w, name, suggestion)[: len(columns)]) for name, suggestion in suggestions]
    return [Paragraph(text), ReportTable(w.say("Suggested thresholds"), columns, rows)]


def _cells(w: Writer, name: str, suggestion: SuggestedThreshold) -> list[Cell]:
    goal = Cell(suggestion.goal, below=name if len(w.results.models) > 1 else "")
    if suggestion.threshold is None:
        return [goal, Cell(w.say("none"), style="absent", footnote=w.translate(suggestion.reason)), Cell(), Cell()]
    threshold = Cell(every_digit(float(suggestion.threshold)), style="strong")  # fewer digits could select other rows
    held_out = Cell()
    if (found := suggestion.held_out) and suggestion.held_out_metrics:
        held_out = _achieved(w, w.inline(found), suggestion.held_out_metrics)
    elif found:
        held_out = Cell(w.say("undefined"), style="absent", footnote=w.translate(found.reason))
    return [goal, threshold, _achieved(w, w.number(suggestion.value), suggestion.metrics), held_out]


def _achieved(w: Writer, value: str, metrics: dict[str, Estimate]) -> Cell:
    once = {aliases().get(metric, metric): metric for metric in reversed(metrics)}.values()
    lines = [f"{w.metric(metric)} {w.inline(found, metric)}" for metric, found in metrics.items() if metric in once]
    return Cell("\n".join([f"{w.say('Goal’s value')} {value}", *lines]), style="lines")
