"""What is wrong with some rows. Faults are gathered from every piece before any is raised, so each has its count."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalspec.arrays import Codes, Mask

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

    kind: str
    rows: Mask
    side: int
    explain: Callable[[Codes], tuple[str, str]]  # the message and the hint, given the rows that matter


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
