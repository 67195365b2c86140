"""Trees as flat arrays. Several grow side by side: tree i has node i as its root."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from evalspec.arrays import Codes, Floats, Mask
from evalspec.learners.impurity import Measure
from evalspec.learners.node_statistics import NodeStatistics


class Offer(Struct, frozen=True):
    """A feature's best test at a node."""

    feature: int
    gain: float
    gain_ratio: float
    threshold: float  # NaN for a nominal feature


class Level(Struct, frozen=True):
    parent: Codes  # its place in the level above
    branch: Codes
    stats: NodeStatistics
    feature: Codes
    cut: Codes
    threshold: Floats
    working: dict[int, list[Offer]]


class Forest(Struct, frozen=True, kw_only=True):
    """Nodes are numbered breadth first, so a node's children are neighbours, in order of their branches."""

    measure: Measure
    levels: Codes  # the first node of each level, and the end of the last
    parent: Codes  # -1 for a root
    branch: Codes  # a label's code, or 0 for `<=` and 1 for `>`
    feature: Codes  # -1 in a leaf
    threshold: Floats  # NaN unless the test is numeric
    cut: Codes  # the highest code that goes left
    first_child: Codes
    children: Codes
    stats: NodeStatistics
    first_label: Codes  # into the lists of classes
    working: dict[int, list[Offer]]

    def reachable(self) -> Mask:
        """False for the nodes under one that has been made a leaf."""
        reached = np.ones(len(self.parent), dtype=bool)
        for start, end in zip(self.levels[1:-1], self.levels[2:], strict=True):
            parent = self.parent[start:end]
            reached[start:end] = reached[parent] & (self.feature[parent] >= 0)
        return reached

    def ancestry(self, node: int) -> list[int]:
        """The nodes from just under the root down to this one."""
        line = []
        while self.parent[node] >= 0:
            line.append(node)
            node = int(self.parent[node])
        return line[::-1]

    def depths(self) -> Codes:
        return np.arange(len(self.levels) - 1).repeat(np.diff(self.levels))

    def with_leaves(self, leaves: Mask) -> "Forest":
        return structs.replace(self, feature=np.where(leaves, -1, self.feature))

    def cut_at(self, depth: int | None) -> "Forest":
        return self if depth is None else self.with_leaves(self.depths() >= depth)

    def importance(self, features: int) -> Floats:
        """How much impurity, times mass, each feature's tests remove."""
        disorder = self.stats.impurity * self.stats.mass
        roots = self.levels[1]
        removed = disorder - np.bincount(self.parent[roots:], disorder[roots:], len(disorder))
        tests = self.reachable() & (self.feature >= 0) & (removed > 1e-12 * disorder)
        return np.bincount(self.feature[tests], removed[tests], features).astype(np.float64)


def stack(levels: Sequence[Level], measure: Measure) -> Forest:
    bounds = np.cumsum([0, *(len(level.parent) for level in levels)])
    parent = np.concatenate([level.parent + above for level, above in zip(levels, [0, *bounds[:-2]], strict=True)])
    children = np.bincount(parent[bounds[1] :], minlength=len(parent))
    stats = NodeStatistics(*map(np.concatenate, zip(*(structs.astuple(level.stats) for level in levels), strict=True)))
    return Forest(
        measure=measure,
        levels=bounds,
        parent=parent,
        branch=np.concatenate([level.branch for level in levels]),
        feature=np.concatenate([level.feature for level in levels]),
        threshold=np.concatenate([level.threshold for level in levels]),
        cut=np.concatenate([level.cut for level in levels]),
        first_child=bounds[1] + children.cumsum() - children,
        children=children,
        stats=stats,
        first_label=stats.classes.cumsum() - stats.classes,
        working={
            int(start) + node: offers
            for level, start in zip(levels, bounds, strict=False)
            for node, offers in level.working.items()
        },
    )
