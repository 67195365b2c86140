"""What is wrong with some rows. Faults are collected from every piece before any is raised, so each has its count."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.arrays import Codes, Mask

Explain = Callable[[Codes], tuple[str, str]]  # the message and the hint, given the rows that matter

_LONGEST_VALUE = 60
_MOST_LISTED = 12


class Origin(Struct, frozen=True, order=True):
    """Where a row came from. Its line is worked out only if an error needs it."""

    side: int  # 0 for the data, then each joined file
    piece: int
    row: int
    line: int = 0  # within the piece, for text that could not be divided into rows

    @staticmethod
    def unpacked(side: int, packed: int) -> "Origin":
        """A join keeps its rows' origins in arrays, as `piece << 32 | row`."""
        return Origin(side, *divmod(packed, 2**32))


class RowFault(Struct, frozen=True):
    kind: str  # equal for faults that are the same but for the row
    origin: Origin
    message: str
    hint: str
    rows: int = 1


class PendingFault(Struct, frozen=True):
    """Rows of one piece that are at fault if they turn out to matter: a filter may yet take them out."""

    rows: Mask
    side: int
    explain: Explain


PendingFaults = dict[str, PendingFault]  # by kind


def faults_at(rows: Mask | None, side: int, kind: str, explain: tuple[str, str] | Explain) -> PendingFaults:
    """None unless some row is marked. `explain` is the message and the hint, or what gives them."""
    if rows is None or not rows.any():
        return {}
    return {kind: PendingFault(rows, side, explain if callable(explain) else lambda _: explain)}


def first_of_each_kind(faults: Iterable[RowFault]) -> list[RowFault]:
    """The first fault of each kind, with all its rows counted, in file order."""
    first: dict[str, RowFault] = {}
    for fault in sorted(faults, key=lambda fault: fault.origin):
        known = first.get(fault.kind)
        first[fault.kind] = replace(known, rows=known.rows + fault.rows) if known else fault
    return list(first.values())


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _LONGEST_VALUE else f'"{text[:_LONGEST_VALUE]}…"'


def listed(texts: Sequence[str], most: int = _MOST_LISTED, total: int | None = None) -> str:
    """Name some values. It holds no English, since findings are translated.

    >>> listed(["a", "b", "c"], most=2)
    '"a", "b", …'
    """
    shown = [quoted(text) for text in texts[:most]]
    return ", ".join([*shown, "…"] if (total or len(texts)) > len(shown) else shown)


def together(*groups: PendingFaults) -> PendingFaults:
    pending: PendingFaults = {}
    for group in groups:
        for kind, fault in group.items():
            known = pending.setdefault(kind, fault)
            if known is not fault:
                pending[kind] = replace(fault, rows=fault.rows | known.rows)
    return pending


def within(pending: PendingFaults, rows: Mask | None) -> PendingFaults:
    return (
        pending if rows is None else {kind: replace(fault, rows=fault.rows & rows) for kind, fault in pending.items()}
    )


def faulty_rows(pending: PendingFaults, rows: int) -> Mask:
    found = np.zeros(rows, bool)
    for fault in pending.values():
        found |= fault.rows
    return found
