"""Spares the search most of a large node, by ruling out whole bins of values at once.

As the cut moves through a bin, each sum on its left stays between two limits. Purity is convex in those sums, so
no cut inside the bin beats the best corner of that box. A bin is cold if that corner loses to a cut between two
bins, or to another feature; its rows are then summed into one cell. The winning test is the same as without this.
"""

from functools import reduce
from itertools import product

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes, Floats, Mask
from evalspec.learners.frontier import Frontier
from evalspec.learners.impurity import Purity
from evalspec.runs import bits, starts_of

MOST_CLASSES = 4  # a box has 2 ** classes corners
LEAST_ROWS = 128  # in the average node, for each corner
LEAST_ENTRIES = 1 << 14  # in all
BINS = 6  # at most, times the root of the average node's rows
MARGIN = 1e-9  # of a gain: well above both rounding and a tie


class Bar(Struct, frozen=True):
    """What a cut must reach to be worth finding."""

    min_leaf: float
    gain: Floats  # at each node


def narrowing_pays(rows: int, nodes: int, classes: int) -> bool:
    return classes <= MOST_CLASSES and rows >= max(nodes * (LEAST_ROWS << max(classes, 2)), LEAST_ENTRIES)


def narrowed(
    codes: Codes, space: int, frontier: Frontier, nodes: range, purity: Purity, bar: Bar
) -> tuple[Codes, Codes, Codes, list[Array | None]]:
    """Stand-ins for one feature's codes at these nodes: their nodes (from 0), codes, labels and sums."""
    entries = frontier.entries(nodes)
    sums = [None if column is None else column[entries] for column in frontier.sums]
    label = frontier.label[entries] if frontier.label is not None else frontier.deviation[entries] > 0
    shift = bits(int(space / (BINS * (len(codes) / len(nodes)) ** 0.5)))
    labels, bins = frontier.classes or 2, (space - 2 >> shift) + 2  # bin 0 is for missing values

    cell = np.add(codes, (1 << shift) - 1, dtype=np.int32)
    cell >>= shift
    cell += np.multiply(label, len(nodes) * bins, dtype=np.int32)
    if len(nodes) > 1:
        cell += np.arange(0, len(nodes) * bins, bins, dtype=np.int32).repeat(frontier.held(nodes))
    tables = np.array([np.bincount(cell, column, labels * len(nodes) * bins) for column in sums], dtype=np.int64)
    tables = tables.reshape(len(sums), labels, len(nodes), bins)
    tables[..., 0] = 0

    hot = _hot_bins(tables, frontier, slice(nodes.start, nodes.stop), purity, bar)
    contested = hot.max(axis=1)
    by_cell, bounds = np.tile(hot.ravel(), labels), frontier.bounds[nodes.start :] - entries.start
    spans = starts_of(np.concatenate([[False], contested, [False]]))[1:].reshape(-1, 2) - 1
    kept = [start + by_cell.take(cell[start:end]).nonzero()[0] for start, end in bounds[spans]]
    entry = np.concatenate(kept) if kept else bounds[:0]
    cold = ((tables[0] > 0) & ~hot & contested[:, None]).ravel().nonzero()[0]
    cold_label, cold_node, cold_bin = np.unravel_index(cold, tables.shape[1:])
    return (
        np.concatenate([frontier.node[entries][entry] - nodes.start, cold_node]),
        np.concatenate([codes[entry], (cold_bin - 1 << shift) + 1]),
        np.concatenate([label[entry], cold_label]) * (frontier.label is not None),
        [
            np.concatenate([np.ones(len(entry), np.int64) if column is None else column[entry], table.ravel()[cold]])
            for table, column in zip(tables, sums, strict=True)
        ],
    )


def _hot_bins(tables: Array, frontier: Frontier, nodes: slice, purity: Purity, bar: Bar) -> Mask:
    """`tables` are sums × labels × nodes × bins; in regression, label 1 is for deviations above 0."""
    if frontier.label is None:
        within = tables[[0, -1]].sum(axis=1)
        after = within.cumsum(axis=-1)
        limits = [(after[0] - within[0], after[0]), (after[1] - tables[-1, 1], after[1] - tables[-1, 0])]
    else:
        after = tables[0].cumsum(axis=-1)
        limits = list(zip(after - tables[0], after, strict=True))
    totals = list(after[..., -1:])

    def purity_of(side: list[Array]) -> Floats:
        if frontier.label is None:
            return purity.of(purity.term(side[1]), side[0])
        return purity.of(reduce(np.add, map(purity.term, side)), reduce(np.add, side))

    def score(left: list[Array]) -> Floats:
        return purity_of(left) + purity_of([total - part for total, part in zip(totals, left, strict=True)])

    size = tables[1 if frontier.weighted else 0].sum(axis=0).cumsum(axis=-1)
    admissible = np.minimum(size, size[:, -1:] - size) >= frontier.at_least(bar.min_leaf, nodes)[:, None]
    to_gain = frontier.to_gain[nodes]
    at_ends = score(list(after))
    best = np.where(admissible, at_ends, -np.inf).max(axis=1)
    best = np.maximum(best, purity_of(totals)[:, 0] + bar.gain / to_gain)
    best -= MARGIN * (frontier.impurity[nodes] if frontier.label is None else 1.0) / to_gain
    corners = [list(corner) for corner in product(*limits)]
    if frontier.label is None:
        reach = reduce(np.maximum, map(score, corners))
    else:  # the first and last corners are the ends of the bin before and of this one
        reach = reduce(np.maximum, map(score, corners[1:-1]), np.maximum(at_ends, np.roll(at_ends, 1, axis=1)))
    hot: Mask = reach >= best[:, None]
    hot[:, 0] = False
    return hot
