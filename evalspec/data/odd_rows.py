"""Keeps totals, units and repeated headers from being scored as data."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from evalspec.arrays import Floats
from evalspec.data.cells import Checked, Flaws
from evalspec.data.faults import Fault, Origin, quoted
from evalspec.data.formats.source import Odd
from evalspec.data.labels import Labels
from evalspec.data.names import folded
from evalspec.data.numbers import numbers_of
from evalspec.data.plan import TRUTH, Plan, Slot
from evalspec.data.sieve import Sieve, flaw
from evalspec.language.labels import canonical
from evalspec.language.layout import written_name
from evalspec.language.limits import MOST_CLASSES
from evalspec.language.spec import Reading

_FEWEST_OTHERS = 4  # rows to judge by: with fewer, a row looks odd by chance too often
_ROUNDING = 1e-4


class Sums(Struct, frozen=True):
    """Of the truth and each prediction, over all the rows of a piece."""

    totals: tuple[float, ...]
    rows: int
    addends: int  # rows whose truth is not 0
    last: tuple[float, ...]  # NaN if that row is not kept
    fewest: float  # addends above the last row, for it to be no accident if it holds their sums
    unlabelled: bool  # the last row has only numbers, and lacks a cell that all others have
    origin: Origin


def refuse_odd_rows(plan: Plan, sieve: Sieve, arrays: Mapping[Slot, Checked[Any]]) -> None:
    """Blame such rows for what they are, and for nothing else."""
    found = _repeated_headers(plan, arrays, sieve)
    for row, (odd, column) in sieve.cells.batch.odd.items():
        if odd.kind != "unlabelled" and not _is_data(plan, arrays, row, odd):
            found |= flaw(f"{odd.kind} {row}", np.arange(len(sieve.kept)) == row, 0, *_explain(odd, column))
    _refuse(sieve, found)


def refuse_new_totals(sieve: Sieve, known: Collection[Sequence[str]]) -> None:
    """The same for rows to predict, which `where` does not filter. A label that the learner knows is data."""
    found: Flaws = {}
    for row, (odd, column) in sieve.cells.batch.odd.items():
        if odd.kind in ("total", "perhaps total") and not any(canonical(odd.text) in labels for labels in known):
            message, hint = _explain(odd, column, can_filter=False)
            found |= flaw(f"{odd.kind} {row}", np.arange(len(sieve.kept)) == row, 0, message, hint)
    _refuse(sieve, found)


def _refuse(sieve: Sieve, found: Flaws) -> None:
    sieve.blame(found)
    for each in found.values():
        sieve.remove(each.rows)


def sums_of(plan: Plan, sieve: Sieve, arrays: Mapping[Slot, Checked[Any]]) -> Sums | None:
    """What it takes to know a total row that is not called one. In a binary task it would be a third label."""
    slots = [slot for slot in arrays if slot.role in ("truth", "prediction") and not plan.field(slot).side]
    if plan.spec.task == "binary" or not slots or not len(sieve.kept):
        return None
    columns = []
    for slot in slots:
        values = arrays[slot].values
        if isinstance(values, Labels):
            numbers, bad = numbers_of(values.names.slice(0, MOST_CLASSES + 1), Reading())
            if bad is not None or len(numbers) > MOST_CLASSES:
                return None
            values = np.append(numbers, np.nan)[values.codes]
        columns.append(values)
    last = tuple(float(column[-1]) if sieve.kept[-1] else np.nan for column in columns)
    rows, truth = len(sieve.kept), columns[0]
    unlabelled = any(row == rows - 1 and odd.kind == "unlabelled" for row, (odd, _) in sieve.cells.batch.odd.items())
    fewest: float = _FEWEST_OTHERS
    if unlabelled:
        fewest = 2
    elif rows > 1 and truth[-1] / 2 == truth[-2] and len(set(last)) == 1:
        fewest = np.inf  # in 1, 2, 4, 8 and so on, every number is nearly the sum
    elif plan.spec.task == "regression" and len(set(last)) > 1:
        fewest = 3
    totals, addends = tuple(map(_sum, columns)), int(np.count_nonzero(truth))
    return Sums(totals, rows, addends, last, fewest, unlabelled, sieve.origin(0, rows - 1))


def unnamed_total(pieces: Sequence[Sums]) -> list[Fault]:
    """A fault if the last row of a file's pieces holds the sums of those above it or, unlabelled, their means."""
    if not pieces or sum(piece.addends for piece in pieces) <= pieces[-1].fewest:
        return []
    end, others = pieces[-1], sum(piece.rows for piece in pieces) - 1
    sums = [sum(piece.totals[position] for piece in pieces) - last for position, last in enumerate(end.last)]
    for name, divisor in {"sums": 1, **({"means": others} if end.unlabelled else {})}.items():
        if all(abs(last - total / divisor) < _ROUNDING * abs(last) for last, total in zip(end.last, sums, strict=True)):
            hint = "remove it or leave it out with `where`; if it is data, move it up"
            return [Fault("sum", end.origin, f"this looks like a total row: it holds the {name} of those above", hint)]
    return []


def _sum(values: Floats) -> float:
    with np.errstate(all="ignore"):
        total = float(np.sum(values))
        return float(np.nansum(values)) if np.isnan(total) else total


def _is_data(plan: Plan, arrays: Mapping[Slot, Checked[Any]], row: int, odd: Odd) -> bool:
    """Whether the spec or the classes of other rows speak for a row that looks odd."""
    spec = plan.spec
    named = {label.text for label in (*spec.classes, spec.positive) if label}.union(*plan.orders.values())
    if canonical(odd.text) in named.union(plan.recipe.readings[0].missing):
        return True
    truth = arrays[TRUTH].values if TRUTH in arrays else None
    if not isinstance(truth, Labels) or truth.codes[row] < 0:
        return False
    shared = truth.name(row) in named or np.count_nonzero(truth.codes == truth.codes[row]) > 1
    is_class = truth.among([canonical(odd.text)])
    if odd.kind == "total":  # a table of counts has one in each margin
        return int(np.count_nonzero(is_class)) > 1 and not spec.count
    if odd.kind == "units" and (spec.task == "binary" or len(truth.codes) > _FEWEST_OTHERS + 1):
        return bool(shared)
    return bool(shared or (is_class[row] and odd.text[0].isalnum()))


def _explain(odd: Odd, column: str, *, can_filter: bool = True) -> tuple[str, str]:
    where = f"where {written_name(column)} != {quoted(odd.text)}"
    leave_out = f", or leave it out with `{where}`" if column and can_filter else ""
    cell = f"column {quoted(column)} holds {quoted(odd.text)}" if column else f"it holds {quoted(odd.text)}"
    if odd.kind == "units":
        hint = f"remove the row; if the value marks a missing one, add `missing {quoted(odd.text)}` to the data block"
        return f"this looks like a row of units or a second header, not data: {cell}", hint
    hint = f"remove it and any subtotals{leave_out}; if it is data, move it away from the top or foot of the table"
    return f"this looks like a total row, not data: {cell}", hint


def _repeated_headers(plan: Plan, arrays: Mapping[Slot, Checked[Any]], sieve: Sieve) -> Flaws:
    """Rows in which every label is its column's name, if no other row has any of those labels."""
    rows = []
    for slot, column in arrays.items():
        if isinstance(labels := column.values, Labels) and (field := plan.field(slot)) in sieve.cells.batch.columns:
            rows.append(labels.among({field.name, folded(field.name)}))
            if not rows[-1].any() or not np.array_equal(rows[0], rows[-1]):
                return {}
    if len(rows) < 2:
        return {}
    return flaw("header", rows[0], 0, "this row repeats the header", 'remove it; files are stacked by `data "a", "b"`')
