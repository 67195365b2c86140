"""Metrics in each slice, against the overall value."""

from itertools import chain

from evalspec.record.types import By, ModelResults, Slice
from evalspec.report.page.document import Element, Heading, Paragraph
from evalspec.report.page.forests import MOST_COLUMNS, ForestRow, forests
from evalspec.report.page.tables import Cell, ReportTable, most_important
from evalspec.report.page.writer import Writer
from evalspec.report.rules import FAILING
from evalspec.report.wording import Columns, by_columns

_MOST_ESTIMATES = 360  # in the whole section; they set the size of the file and the time that a PDF takes
_FEWEST_ROWS, _MOST_ROWS = 6, 30


def heading(w: Writer, columns: Columns) -> Heading:
    return Heading(w.say("By {columns}", columns=" × ".join(columns)))


def most_rows(estimates_in_a_row: int) -> int:
    """How many rows each table of a section gets, given the width of all its tables together."""
    return min(max(_MOST_ESTIMATES // max(estimates_in_a_row, 1), _FEWEST_ROWS), _MOST_ROWS)


def failing(w: Writer, model: str) -> set[frozenset[tuple[str, str | None]]]:
    """The `identity` of each slice in which the model does not meet some rule."""
    return {identity(c.by) for c in w.results.requirements if c.by and c.status in FAILING and c.model in (model, None)}


def identity(by: By) -> frozenset[tuple[str, str | None]]:
    return frozenset(by.items())


def slice_metrics(w: Writer, found: list[Slice]) -> list[str]:
    """The headline's first; without those that no slice has a value for, unless that is all of them."""
    present = dict.fromkeys(chain.from_iterable(part.metrics for part in found))
    ordered = [m for m in dict.fromkeys([*w.results.headline, *present]) if m in present and w.worth_plotting(m)]
    defined = [m for m in ordered if any(m in part.metrics and part.metrics[m].value is not None for part in found)]
    return defined or ordered[:1]


def slices(w: Writer) -> list[Element]:
    tables: dict[Columns, list[tuple[str, list[Slice], list[str]]]] = {}
    for name, model in w.results.models.items():
        for columns, found in by_columns(model.slices).items():
            if metrics := _not_shown_elsewhere(model, columns, slice_metrics(w, found)):
                tables.setdefault(columns, []).append((name, found, metrics))
    if not tables:
        return []
    every = [table for together in tables.values() for table in together]
    crowded = sum(min(len(found), _MOST_ROWS) * len(metrics) for _, found, metrics in every) > _MOST_ESTIMATES
    widest = MOST_COLUMNS if crowded else None
    most = most_rows(sum(len(metrics[:widest]) for _, _, metrics in every)) if crowded else _MOST_ROWS
    text = w.say(
        "Each slice’s value and {level} interval. The upright line is the value on all rows. "
        "Among many slices, a few will stand apart by chance alone.",
        level=w.confidence(),
    )
    elements: list[Element] = [Paragraph(text)]
    for columns, together in tables.items():
        elements.append(heading(w, columns))
        for name, found, metrics in together:
            elements += slice_tables(w, name, found, metrics, most, widest)
    return elements


def _not_shown_elsewhere(model: ModelResults, columns: Columns, metrics: list[str]) -> list[str]:
    if columns in by_columns(model.stability):
        return []
    groups = by_columns(model.fairness).get(columns)
    return [metric for metric in metrics if groups is None or metric not in groups[0].metrics]


def slice_tables(
    w: Writer, name: str, found: list[Slice], metrics: list[str], most: int, widest: int | None = None
) -> list[ReportTable]:
    model = w.results.models[name]
    overall = {metric: estimate.value for metric, estimate in model.metrics.items()}
    first, unmet = metrics[0], failing(w, name) if len(found) > most else set()

    def rank(part: Slice) -> tuple[bool, bool, float]:
        value = part.metrics[first].value if first in part.metrics else None
        return identity(part.by) not in unmet, part.small, w.badness(first, value, overall.get(first))

    shown = most_important(found, most, rank)
    order = w.say("Slices that miss a rule come first, then the worst by {metric}.", metric=w.metric(first))
    notes = w.left_out(len(shown), len(found), order)
    kept = _keeping_pairs(metrics, widest)
    if others := [w.metric(metric) for metric in metrics if metric not in kept]:
        notes.append(w.say("The record also holds: {metrics}.", metrics=", ".join(others)))
    entries = [ForestRow(Cell(w.say("All rows")), model.metrics, w.results.sample.size, total=True)]
    entries += [ForestRow(Cell(w.labels(part.by)), part.metrics, part.rows, part.small) for part in shown]
    columns = " × ".join(found[0].by)
    caption = w.of_model(w.say("Metrics by {columns}", columns=columns), name)
    return forests(w, caption, columns, entries, kept, lines=overall, notes=notes)


def _keeping_pairs(metrics: list[str], most: int | None) -> list[str]:
    """The first few metrics, never parting a precision from the recall that goes with it."""
    kept = metrics[:most]
    for metric in kept:
        one, other = ("precision", "recall") if "precision" in metric else ("recall", "precision")
        partner = metric.replace(one, other)
        if partner in metrics and partner not in kept:
            return [name for name in kept if name != metric]
    return kept
