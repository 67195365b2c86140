"""What every engine offers. Code written against this runs in memory, from disk and on Dask alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
P = TypeVar("P")

# What the progress bar calls an engine's passes.
COMPUTING = "Computing"
REGROUPING = "Regrouping"


class Blocks(Protocol[T_co]):
    """An ordered collection of picklable values, each small enough for memory.

    Functions are pure and may be closures. `beside` are collections of the same length, whose
    matching blocks become further arguments. Of several errors, the first block's is raised.
    """

    @property
    def engine(self) -> "Engine": ...

    def __len__(self) -> int: ...

    def map(self, function: Callable[..., U], *beside: "Blocks[Any]") -> "Blocks[U]":
        """Compute one new block from each, and keep it for as long as the collection is referenced."""

    def collect(self, function: Callable[..., U], *beside: "Blocks[Any]") -> list[U]:
        """Bring a small answer back from each block, in order."""

    def exchange(
        self, split: Callable[..., Sequence[P]], merge: Callable[[list[P]], U], count: int, *beside: "Blocks[Any]"
    ) -> "Blocks[U]":
        """Split each block into `count` pieces; new block i merges every block's piece i, in order."""


class Engine(Protocol):
    def blocks(self, items: Iterable[U]) -> Blocks[U]:
        """A collection of these values. On disk, a generator's values are in memory one at a time."""


def side_by_side(first: Any, *beside: Any) -> list[tuple[Any, ...]]:
    """For each block, how one engine's collections hold it: their `parts`, zipped."""
    if any(other.engine is not first.engine for other in beside):
        raise ValueError("collections side by side must come from one engine")
    return list(zip(first.parts, *(other.parts for other in beside), strict=True))


def check_pieces(pieces: Sequence[P], count: int) -> Sequence[P]:
    if len(pieces) != count:
        raise ValueError(f"a block was split into {len(pieces)} pieces, not {count}")
    return pieces
