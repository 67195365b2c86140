"""The segments in which a model goes wrong."""

from evalspec.record.estimates import SMALL
from evalspec.record.types import ErrorSegment, ModelResults
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.forests import ForestRow, forests
from evalspec.report.page.tables import Cell
from evalspec.report.page.writer import Writer
from evalspec.report.sections.outline import readable
from evalspec.tasks.task import RowError

_MOST_SEGMENTS = 16


def error_segments(w: Writer) -> list[Element]:
    if (error := w.task.row_error) is None:
        return []
    elements: list[Element] = []
    heading, titles = w.say("Rows where"), {"error": w.translate(w.task.metrics[error.metric].title)}
    for name, model in w.results.models.items():
        if rows := [_segment(w, segment) for segment in model.error_segments[:_MOST_SEGMENTS]]:
            caption = w.of_model(w.say("Segments, worst first"), name)
            notes = w.left_out(len(rows), len(model.error_segments))
            lines = {"error": _overall_error(model, error)}
            if lines["error"] is not None:
                notes.insert(0, w.say("The upright line is the value on all rows."))
            elements += forests(w, caption, heading, rows, ["error"], titles=titles, notes=notes, lines=lines)
    text = w.say(
        "A small tree was grown on half of the scored rows to find where the model errs. "
        "Its segments were then measured on the other half, so the search does not flatter these figures."
    )
    return [Paragraph(text), *elements] if elements else []


def _segment(w: Writer, segment: ErrorSegment) -> ForestRow:
    where = w.all_of([readable(w, test) for test in segment.tests or segment.conditions])
    return ForestRow(Cell(where), {"error": segment.error}, segment.rows, (segment.rows or 0) < SMALL)


def _overall_error(model: ModelResults, error: RowError) -> float | None:
    values = {metric: estimate.value for metric, estimate in model.metrics.items() if estimate.value is not None}
    return 1 - values[error.complement] if error.complement in values else values.get(error.metric)
