"""The segments in which a model goes wrong."""

from evalspec.record.types import ModelResults
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.forests import ForestRow, forests
from evalspec.report.page.tables import Cell
from evalspec.report.page.writer import Writer
from evalspec.report.sections.outline import readable

_MOST_SEGMENTS = 16


def error_segments(w: Writer) -> list[Element]:
    blocks: list[Element] = []
    title = w.say(w.task.metrics[w.task.row_error.metric].title) if w.task.row_error else ""
    for name, model in w.results.models.items():
        entries = [
            ForestRow(
                Cell(w.all_of([readable(w, test) for test in segment.tests or segment.conditions])),
                {"error": segment.error},
                segment.rows,
                (segment.rows or 0) < 30,
            )
            for segment in model.error_segments[:_MOST_SEGMENTS]
        ]
        if entries:
            caption = w.of_model(w.say("Segments, worst first"), name)
            notes = w.left_out(len(entries), len(model.error_segments))
            overall = _overall_error(model)
            if overall is not None:
                notes.insert(0, w.say("The upright line is the value on all rows."))
            blocks += forests(
                w,
                caption,
                w.say("Rows where"),
                entries,
                ["error"],
                titles={"error": title},
                notes=notes,
                lines={"error": overall},
            )
    text = w.say(
        "A small tree was grown on half of the scored rows to find where the model errs. "
        "Its segments were then measured on the other half, so the search does not flatter these figures."
    )
    return [Paragraph(text), *blocks] if blocks else []


def _overall_error(model: ModelResults) -> float | None:
    values = {metric: estimate.value for metric, estimate in model.metrics.items() if estimate.value is not None}
    return 1 - values["accuracy"] if "accuracy" in values else values.get("error_rate", values.get("mae"))
