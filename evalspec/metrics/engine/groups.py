"""Slices of the rows. Every metric is computed for all groups of a grouping at once."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evalspec.arrays import Codes, Floats, Mask
from evalspec.blocks.base import Blocks
from evalspec.blocks.block import Block
from evalspec.runs import distinct, order_of, ranges

Array = TypeVar("Array", bound=NDArray[Any])

SHORT_TABLE = 1 << 21  # up to this many keys, a table of them all beats a search


class Grouping(Struct, frozen=True, eq=False):
    """Puts every row in one of `size` groups."""

    size: int
    codes: Callable[[Block], Codes]


EVERYONE = Grouping(1, lambda block: np.zeros(block.rows, np.int8))


def by_keys(blocks: Blocks[Block], keys: Callable[[Block], Codes]) -> tuple[Grouping, Codes]:
    """A group for each key that occurs, and those keys in order."""
    present = distinct(np.concatenate(blocks.collect(lambda block: distinct(keys(block)))))
    if present[-1] >= SHORT_TABLE:
        return Grouping(len(present), lambda block: present.searchsorted(keys(block))), present
    codes = np.zeros(int(present[-1]) + 1, np.min_scalar_type(-len(present) - 1))
    codes[present] = np.arange(len(present))
    return Grouping(len(present), lambda block: codes.take(keys(block))), present


class Groups:
    """Values arranged group after group: `ids` are the groups that are present, `lengths` their extents."""

    def __init__(self, size: int, ids: Codes, lengths: Codes, order: Codes | None = None) -> None:
        self.size, self.ids, self.lengths, self.order = size, ids, lengths, order
        self.starts = np.cumsum(lengths) - lengths

    @classmethod
    def single(cls, rows: int) -> "Groups":
        return cls(1, np.zeros(1, np.intp), np.array([rows]))

    @classmethod
    def of(cls, codes: Codes, size: int) -> "Groups":
        """Arrange rows by their codes, keeping their order within a group."""
        narrow = codes.astype(np.min_scalar_type(size), copy=False)
        order = order_of(narrow, size)
        lengths = np.diff(narrow.searchsorted(np.arange(size + 1, dtype=narrow.dtype), sorter=order))
        ids = np.flatnonzero(lengths)
        return cls(size, ids, lengths[ids], order)

    @classmethod
    def of_runs(cls, codes: Codes, lengths: Codes, size: int) -> "Groups":
        """As `of`, for rows that come in runs of one code, each code having some."""
        runs = np.argsort(codes, kind="stable")
        order = ranges((np.cumsum(lengths) - lengths)[runs], lengths[runs])
        return cls(size, np.arange(size), totals_by(codes, lengths.astype(np.float64)).astype(np.intp), order)

    def arrange(self, values: Array) -> Array:
        return values if self.order is None else values.take(self.order)  # type: ignore[return-value, unused-ignore]

    def restore(self, values: Floats) -> Floats:
        """Put arranged values back in the order of the rows."""
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def total(self, values: Floats | Mask, combine: np.ufunc = np.add) -> Floats:
        totals = np.zeros(self.size)
        totals[self.ids] = combine.reduceat(values, self.starts, dtype=np.float64)
        return totals

    def spread(self, per_group: Floats) -> Floats:
        """Each arranged value's own group's entry. One group gives one entry, which broadcasts."""
        return per_group[self.ids] if len(self.ids) == 1 else np.repeat(per_group[self.ids], self.lengths)

    def spans(self) -> list[slice]:
        return [slice(start, start + n) for start, n in zip(self.starts.tolist(), self.lengths.tolist(), strict=True)]


def totals_by(codes: Codes, amounts: Floats | Mask | None, size: int = 0) -> Floats:
    """The sum of the amounts, by default 1 each, for every code."""
    return np.bincount(codes, amounts, size).astype(np.float64, copy=False)


def lookup(keys: Codes, entries: Floats, extent: int) -> Callable[[Codes], Floats]:
    """From some of these ordered keys, which are below `extent`, to their entries."""
    if extent > max(4 * len(keys), SHORT_TABLE):
        return lambda wanted: entries.take(keys.searchsorted(wanted))
    return totals_by(keys, entries, extent).take


def bins(values: Floats, edges: Iterable[Floats | float], *, closed_left: bool) -> Codes:
    """How many of a few edges each value passes; comparing with each edge beats a search."""
    passes = np.greater_equal if closed_left else np.greater
    codes = np.zeros(len(values), np.int8)
    for edge in edges:
        codes += passes(values, edge).view(np.int8)
    return codes
