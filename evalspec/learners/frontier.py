"""The nodes of a level that may still be split, with their rows in the form that the search wants.

Fractional masses become integers in a unit of their own node. Running sums of them are then exact, so that equal
gains tie, and no node's result depends on which others are searched with it.
"""

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes, Floats
from evalspec.learners.entries import Entries
from evalspec.learners.examples import SLACK, Examples, is_nominal
from evalspec.learners.node_statistics import NodeStatistics

PRECISION = 52  # bits in a node's total


class Frontier(Struct, frozen=True, kw_only=True):
    # For each entry, in order of node:
    row: Codes
    node: Codes
    label: Codes | None
    sums: tuple[Array | None, ...]  # the mass (None is 1); the size if that differs; in regression, the deviation
    # For each node:
    bounds: Codes  # its first entry, and the end of the last node
    mass: Array  # the total of its entries'
    row_unit: Floats  # the size of one whole row
    to_gain: Floats  # turns a difference in purity into a gain
    impurity: Floats
    training_classes: Codes  # of its tree

    weighted: bool
    classes: int

    @property
    def deviation(self) -> Array:
        assert self.sums[-1] is not None
        return self.sums[-1]

    def entries(self, nodes: range) -> slice:
        return slice(self.bounds[nodes.start], self.bounds[nodes.stop])

    def held(self, nodes: range) -> Codes:
        """How many entries each node has."""
        return self.bounds[nodes.start + 1 : nodes.stop + 1] - self.bounds[nodes.start : nodes.stop]

    def at_least(self, rows: Floats | float, nodes: Codes | slice) -> Array:
        """The least size, in the unit of each node, that makes up so many rows."""
        return np.maximum(np.minimum(np.ceil((rows - SLACK) * self.row_unit[nodes]), 2.0**62), 1).astype(np.int64)


def frontier_of(
    examples: Examples, entries: Entries, stats: NodeStatistics, nodes: Codes, training_classes: Codes
) -> Frontier:
    """`entries` are in order of node, and number their nodes by position in `nodes`."""
    node, mass = entries.node, entries.mass
    bounds = node.searchsorted(np.arange(len(nodes) + 1))
    mass_unit = row_unit = np.ones(len(nodes))
    sums: list[Array | None] = [None]
    if mass is not None:
        mass_unit = row_unit = _unit(stats.mass[nodes])
        sums = [np.maximum(_whole(mass, mass_unit[node]), 1)]
    if entries.weight is not None:
        if entries.size is None:
            row_unit = np.ones(len(nodes))
            sums.append(None)
        else:
            row_unit = _unit(stats.size[nodes])
            sums.append(_whole(entries.size, row_unit[node]))
    total = np.diff(bounds) if sums[0] is None else np.add.reduceat(sums[0], bounds[:-1])
    to_gain = 1.0 / total

    target = examples.target[entries.row]
    if not is_nominal(target):
        deviation = target - stats.value[nodes][node]
        if mass is not None:
            deviation *= mass
        unit = _unit(np.add.reduceat(np.abs(deviation), bounds[:-1]))
        sums.append(_whole(deviation, unit[node]))
        to_gain *= np.square(mass_unit / unit)
    return Frontier(
        row=entries.row,
        node=node,
        label=target if is_nominal(target) else None,
        sums=tuple(sums),
        bounds=bounds,
        mass=total,
        row_unit=row_unit,
        to_gain=to_gain,
        impurity=stats.impurity[nodes],
        training_classes=training_classes,
        weighted=entries.weight is not None,
        classes=examples.classes,
    )


def _unit(total: Floats) -> Floats:
    unit: Floats = np.ldexp(1.0, PRECISION - np.frexp(total)[1])
    return unit


def _whole(values: Floats, unit: Floats) -> Array:
    return np.rint(values * unit).astype(np.int64)
