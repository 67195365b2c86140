"""Keeps track of which rows of a piece are still in, and of the faults found in those that are."""

from typing import Any

import numpy as np

from evalspec.arrays import Codes, Mask
from evalspec.data import arrow
from evalspec.data.faults import Origin, PendingFaults, RowFault, faults_at, faulty_rows, quoted
from evalspec.data.pipeline.join import Link, shown_keys
from evalspec.data.planning.resolve import Field
from evalspec.data.values.columns import Checked, RawColumns

DROP_HINT = "fill it in, or add `drop incomplete` to the data block to leave such rows out"


class Sieve:
    def __init__(self, cells: RawColumns) -> None:
        self.cells = cells
        self.kept = np.ones(cells.rows, bool)
        self.faults: list[RowFault] = []

    def remove(self, rows: Mask) -> int:
        """Take rows out, and return how many of them were still in."""
        leaving = rows & self.kept
        self.kept &= ~leaving
        return int(np.count_nonzero(leaving))

    def blame(self, pending: PendingFaults) -> None:
        self.faults += self.faults_of(pending)

    def refuse(self, pending: PendingFaults) -> None:
        """Blame rows and take them out, so that they are blamed for nothing else."""
        self.blame(pending)
        for fault in pending.values():
            self.remove(fault.rows)

    def faults_of(self, pending: PendingFaults) -> list[RowFault]:
        """The faults in rows that are still in."""
        return [
            RowFault(kind, self.origin(fault.side, int(rows[0])), *fault.explain(rows), len(rows))
            for kind, fault in pending.items()
            if len(rows := np.flatnonzero(fault.rows & self.kept))
        ]

    def origin(self, side: int, row: int) -> Origin:
        if side and (packed := int(self.cells.matches[side].origins[row])) >= 0:
            return Origin.unpacked(side, packed)
        return Origin(0, self.cells.piece.number, row)


def empty_cells(field: Field, column: Checked[Any], hint: str = DROP_HINT) -> PendingFaults:
    """The cells that are missing, and not merely unreadable."""
    rows = column.missing()
    if column.pending:
        rows &= ~faulty_rows(column.pending, len(rows))
    return faults_at(rows, field.side, f"{field} missing", (f"column {quoted(field.name)} has no value", hint))


def without_partner(cells: RawColumns, link: Link) -> PendingFaults:
    matched = cells.matches[link.side]
    lonely = matched.origins < 0
    names = ", ".join(field.name for field in link.left)

    def explain(rows: Codes) -> tuple[str, str]:
        keys = arrow.take(matched.keys, (np.cumsum(lonely) - 1)[rows])
        if not keys[0].is_valid:
            return f"this row has no key ({names}) to find it by in {link.file}", DROP_HINT
        hint = "keys are text, so 007 is not 7; to leave such rows out, add `drop incomplete` to the data block"
        return f"{link.file} has no row with the key ({names}) {shown_keys(keys)}", hint

    return faults_at(lonely, 0, f"no partner in side {link.side}", explain)
