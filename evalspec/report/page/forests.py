"""A table of estimates in which every column is also a forest plot."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalspec.record.types import Estimate
from evalspec.report.charts.scales import AxisScale
from evalspec.report.page.tables import Cell, Col, ReportTable, Row, axis, batches, forest_scale, strip
from evalspec.report.page.writer import Writer

MOST_COLUMNS = 4
_WIDTH = 100  # columns' widths are in percent


class ForestRow(Struct, frozen=True):
    """One row: a slice, a group, a class or a model."""

    label: Cell
    estimates: Mapping[str, Estimate]
    rows: float | None = 0  # None if withheld; where every entry has 0, the table has no column for them
    small: bool = False
    total: bool = False  # what the other rows are compared with


def forests(
    w: Writer,
    caption: str,
    heading: str,
    entries: Sequence[ForestRow],
    metrics: Sequence[str],
    *,
    lines: Mapping[str, float | None] | None = None,
    notes: Sequence[str] = (),
    titles: Mapping[str, str] | None = None,
) -> list[ReportTable]:
    """A row for each entry and a column for each metric, in as many tables as the metrics need.

    `heading` is over the labels. By metric, `lines` gives the value of its upright line, and `titles` its heading.
    """
    notes = list(notes)
    if any(entry.small for entry in entries):
        notes.append(w.say("A hollow point marks fewer than 30 rows: too few to say much."))
    shown = [w.inline(entry.estimates[m], m) for entry in entries for m in metrics if m in entry.estimates]
    room = 0.83 * max(map(len, shown), default=0)  # that a value and its interval need on one line
    runs = batches(metrics, MOST_COLUMNS if room < 19.5 else 3 if room < 25 else 2)
    return [
        ReportTable(
            w.continued(caption, index),
            *_layout(w, heading, entries, run, lines or {}, titles or {}, room),
            notes if index == len(runs) - 1 or len(entries) > 12 else [],
        )
        for index, run in enumerate(runs)
    ]


def _layout(
    w: Writer,
    heading: str,
    entries: Sequence[ForestRow],
    metrics: Sequence[str],
    lines: Mapping[str, float | None],
    titles: Mapping[str, str],
    room: float,
) -> tuple[list[Col], list[Row]]:
    """One table's columns and rows. `room` is the percent of the page that the widest estimate needs."""
    counted = any(entry.rows != 0 for entry in entries)
    longest = max(len(entry.label.text) for entry in entries)
    label_width = max(min(longest + 2, 40, 92 - max(room, 17) * len(metrics)), 15)
    columns = [Col(heading, label_width, "text")]
    if counted:
        columns.append(Col(w.say("Rows"), max(7, *(len(w.rows(entry.rows)) + 2 for entry in entries)), leading=True))
    ruler = [Cell()] * len(columns)
    alone = len(metrics) == 1  # then the plot has a column of its own, beside the numbers
    width = (_WIDTH - sum(column.width for column in columns)) / len(metrics)
    scales = {metric: _scale(entries, metric, lines.get(metric)) for metric in metrics}
    for metric, scale in scales.items():
        title = titles.get(metric) or w.metric(metric)
        if alone:
            columns += [Col(title, 23), Col("", width - 23, "plot")]
        else:
            columns.append(Col(title, width, "plot"))
        defined = any(e.value is not None for entry in entries if (e := entry.estimates.get(metric)))
        ruler += [Cell()] * alone + [axis(scale, width - 23 if alone else min(width, 22)) if defined else Cell()]

    rows = []
    for entry in entries:
        cells = [replace(entry.label, remark=w.say("small")) if entry.small else entry.label]
        if counted:
            cells.append(Cell(w.rows(entry.rows)))
        for metric, scale in scales.items():
            estimate = entry.estimates.get(metric)
            cell = w.estimate(estimate, metric)
            drawn = strip(scale, estimate, lines.get(metric)) if estimate else None
            cells += [cell, Cell(strip=drawn)] if alone else [replace(cell, strip=drawn)]
        rows.append(Row(*cells, kind="small" if entry.small else "total" if entry.total else ""))
    return columns, [*rows, Row(*ruler, kind="axis")]


def _scale(entries: Sequence[ForestRow], metric: str, line: float | None) -> AxisScale:
    present = [entry for entry in entries if metric in entry.estimates]
    firm = [entry.estimates[metric] for entry in present if not entry.small]
    loose = [entry.estimates[metric] for entry in present if entry.small]
    if all(entry.small or entry.total for entry in present):
        firm += loose
    return forest_scale(firm, loose, [line])
