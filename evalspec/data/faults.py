"""What is wrong with some rows. Faults are gathered from every piece before any is raised, so each has its count."""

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


class Flaw(Struct, frozen=True):
    """Cells of one piece that become a fault if their rows turn out to matter."""

    rows: Mask
    side: int
    explain: Explain


Flaws = dict[str, Flaw]  # by kind


def flaws_at(rows: Mask | None, side: int, kind: str, explain: tuple[str, str] | Explain) -> Flaws:
    """None unless some row is marked. `explain` is the message and the hint, or what gives them."""
    if rows is None or not rows.any():
        return {}
    return {kind: Flaw(rows, side, explain if callable(explain) else lambda _: explain)}


def merged(faults: Iterable[RowFault]) -> list[RowFault]:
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


def together(*groups: Flaws) -> Flaws:
    flaws: Flaws = {}
    for group in groups:
        for kind, flaw in group.items():
            known = flaws.setdefault(kind, flaw)
            if known is not flaw:
                flaws[kind] = replace(flaw, rows=flaw.rows | known.rows)
    return flaws


def within(flaws: Flaws, rows: Mask | None) -> Flaws:
    return flaws if rows is None else {kind: replace(flaw, rows=flaw.rows & rows) for kind, flaw in flaws.items()}


def flawed_rows(flaws: Flaws, rows: int) -> Mask:
    found = np.zeros(rows, bool)
    for flaw in flaws.values():
        found |= flaw.rows
    return found
