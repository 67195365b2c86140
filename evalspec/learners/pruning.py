"""C4.5's collapsing and its error-based pruning, with subtree raising."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from evalspec.arrays import Codes, Floats, Mask
from evalspec.learners.coding import Coded
from evalspec.learners.entries import Entries, at_roots, descend, joined
from evalspec.learners.examples import SLACK, Subset
from evalspec.learners.forest import Forest, Level, stack
from evalspec.learners.node_statistics import NodeStatistics, summarise
from evalspec.runs import first_best, lengths_of, number_keys, order_of, ranges, starts_of

MARGIN = 0.1 + SLACK  # expected errors that a smaller tree may add


def collapse(forest: Forest) -> Forest:
    """Make a leaf of each subtree that errs no less on its training rows than a leaf would."""
    as_leaf = forest.stats.errors
    errors = np.where(forest.feature < 0, as_leaf, 0.0)
    for start, end in zip(forest.levels[-2:0:-1], forest.levels[:1:-1], strict=True):
        parent = forest.parent[start:end]
        np.add.at(errors, parent, errors[start:end] * (forest.feature[parent] >= 0))
    return forest.with_leaves(errors >= as_leaf - 1e-3)


def expected_errors(mass: Floats, errors: Floats, confidence: float) -> Floats:
    """The upper limit of the errors that leaves would make on new rows."""
    z = NormalDist().inv_cdf(1 - confidence)
    whole = np.maximum(errors, 1.0)
    rate = np.minimum((whole + 0.5) / mass, 1.0)
    size = np.maximum(mass, 1.0)  # a lighter leaf has the rate 1 at any size
    bound = (rate + z * z / (2 * size) + z * np.sqrt(rate * (1 - rate) / size + (z / size) ** 2 / 4)) / (
        1 + z * z / size
    )
    from_one = np.where(rate >= 1, np.maximum(mass, whole), mass * bound)
    for_none = mass * (1 - confidence ** (1 / np.maximum(mass, 1e-3)))
    return np.where(errors < 1, for_none + errors * (from_one - for_none), from_one)


def prune(coded: Coded, subsets: Sequence[Subset], forest: Forest, confidence: float) -> Forest:
    """Children first: each wave settles every node whose children are all settled."""
    roots = np.arange(len(subsets))
    training = at_roots(subsets, coded.examples.weight)
    pruner = _Pruner(coded, forest, confidence)
    waiting = pruner.fill(roots, training)
    while len(ready := pruner.ready()):
        waiting = pruner.settle(ready, waiting)
    return pruner.rebuilt(roots, training)


class _Pruner:
    """Trees under change.

    A test is known by the node that it was grown at, and children hang from tests. So raising a child is only
    a matter of giving its test to its parent.
    """

    def __init__(self, coded: Coded, forest: Forest, confidence: float) -> None:
        self.coded, self.forest, self.confidence = coded, forest, confidence
        nodes = np.arange(len(forest.parent))
        self.test = np.where(forest.reachable() & (forest.feature >= 0), nodes, -1)  # -1 in a leaf
        self.holder = nodes.copy()  # of each test
        self.hangs_from = forest.parent.copy()
        self.unsettled = np.zeros(len(nodes), dtype=bool)
        self.raised = np.zeros(len(nodes), dtype=bool)
        self.mass, self.as_leaf, self.expected = np.zeros((3, len(nodes)))
        # Each node's classes, as in NodeStatistics, and a row that can stand for each class.
        self.first_label, self.classes = np.zeros((2, len(nodes)), dtype=np.intp)
        self.label, self.label_mass = np.empty(0, dtype=np.intp), np.empty(0)
        self.row_of_class = np.zeros(coded.examples.classes, dtype=np.intp)
        self.row_of_class[coded.examples.target] = np.arange(coded.rows)
        self.width = max(int(coded.space.max()), 2)
        self.edge_node = nodes[forest.levels[1] :]
        self.edge_key = forest.parent[self.edge_node] * self.width + forest.branch[self.edge_node]

    def ready(self) -> Codes:
        unsettled = self.unsettled.nonzero()[0]
        blocked = np.zeros(len(self.test), dtype=bool)
        blocked[self._parents(unsettled[unsettled >= self.forest.levels[1]])] = True
        return unsettled[~blocked[unsettled]]

    def fill(self, tops: Codes, entries: Entries) -> Entries:
        """Give these subtrees their rows, which leaves only their leaves settled. Returns the entries at those."""
        at_leaves = []
        for nodes, _, _, here in self._flow(tops, entries):
            stats, self.as_leaf[nodes] = self._as_leaves(here, len(nodes))
            self.mass[nodes], self.classes[nodes] = stats.mass, stats.classes
            self.first_label[nodes] = len(self.label) + stats.classes.cumsum() - stats.classes
            self.label = np.append(self.label, stats.label)
            self.label_mass = np.append(self.label_mass, stats.label_mass)
            self.expected[nodes] = self.as_leaf[nodes]
            self.unsettled[nodes] = inner = self.test[nodes] >= 0
            resting = here.take((~inner)[here.node].nonzero()[0])
            at_leaves.append(resting.at(nodes[resting.node]))
        return joined(at_leaves)

    def settle(self, ready: Codes, waiting: Entries) -> Entries:
        """`waiting` holds each row at the highest settled nodes; so does the result."""
        place = np.full(len(self.forest.parent) + 1, -1)  # by test; the last is for the roots' -1
        place[self.test[ready]] = np.arange(len(ready))
        slot = place[self.hangs_from][waiting.node]
        moving = (slot >= 0).nonzero()[0]
        staying = waiting.take((slot < 0).nonzero()[0])
        as_is, heaviest = self._children(waiting.node[moving], place, len(ready))
        entries = waiting.take(moving, slot[moving])
        newcomers = entries.take((waiting.node[moving] != heaviest[entries.node]).nonzero()[0])
        if self.coded.gaps.any():
            entries = _merged(entries, self.coded.rows)

        as_leaf = self.as_leaf[ready]
        as_child = self._if_raised(heaviest, entries, newcomers)
        to_leaf = (as_leaf <= as_is + MARGIN) & (as_leaf <= as_child + MARGIN)
        to_raise = ~to_leaf & (as_child <= as_is + MARGIN)
        self.expected[ready] = np.where(to_leaf, as_leaf, as_is)
        self.unsettled[ready] = False
        self.test[ready[to_leaf]] = -1
        if not to_raise.any():
            return joined([staying, entries.at(ready[entries.node])])

        raised = ready[to_raise]
        self.raised[raised] = True
        self.test[raised] = self.test[heaviest[to_raise]]
        self.holder[self.test[raised]] = raised
        settled = _among(entries, ~to_raise)
        refilled = self.fill(raised, _among(entries, to_raise))
        return joined([staying, settled.at(ready[~to_raise][settled.node]), refilled])

    def rebuilt(self, roots: Codes, training: Entries) -> Forest:
        levels: list[Level] = []
        changed = self.raised[roots]
        for nodes, parent, branch, here in self._flow(roots, training):
            test = self.test[nodes]
            changed = changed if not levels else changed[parent] | self.raised[nodes]
            # The working under a raised node was done on other rows.
            kept = ((test >= 0) & ~changed & (nodes <= max(self.forest.working, default=-1))).nonzero()[0].tolist()
            working = {at: self.forest.working[test[at]] for at in kept if test[at] in self.forest.working}
            stats = summarise(self.coded.examples, here, len(nodes), "entropy")
            cut, threshold = self.forest.cut[test], self.forest.threshold[test]
            levels.append(Level(parent, branch, stats, self._features(test), cut, threshold, working))
        return stack(levels, "entropy")

    def _parents(self, nodes: Codes) -> Codes:
        parents: Codes = self.holder[self.hangs_from[nodes]]
        return parents

    def _features(self, test: Codes) -> Codes:
        return np.where(test >= 0, self.forest.feature[test], -1)

    def _as_leaves(self, entries: Entries, nodes: int) -> tuple[NodeStatistics, Floats]:
        stats = summarise(self.coded.examples, entries, nodes, "gini")
        return stats, expected_errors(stats.mass, stats.errors, self.confidence)

    def _children(self, occupied: Codes, place: Codes, parents: int) -> tuple[Floats, Codes]:
        """The expected errors of each parent's children together, and its heaviest child: the last on ties."""
        occupied, _ = number_keys(occupied, len(self.test))
        children = self.edge_node[np.isin(self.edge_node, occupied, kind="table")][::-1]
        parent = place[self.hangs_from[children]]
        order = order_of(parent, parents)
        children, starts = children[order], starts_of(parent[order])
        heaviest = first_best(self.mass[children], starts, lengths_of(starts, len(children)), SLACK)
        return np.add.reduceat(self.expected[children], starts), children[heaviest]

    def _fed(self, tops: Codes, entries: Entries) -> tuple[Codes, Codes, Entries]:
        """The leaves that these rows would reach, the place of the top that each is under, and the rows at each."""
        top = np.arange(len(tops))
        leaves, owners, at_leaves, count = [], [], [], 0
        for depth, (nodes, parent, _, here) in enumerate(self._flow(tops, entries)):
            top = top[parent] if depth else top
            leaf = self.test[nodes] < 0
            resting = _among(here, leaf)
            at_leaves.append(resting.at(resting.node + count))
            leaves.append(nodes[leaf])
            owners.append(top[leaf])
            count += len(leaves[-1])
        return np.concatenate(leaves), np.concatenate(owners), joined(at_leaves)

    def _if_raised(self, heaviest: Codes, entries: Entries, newcomers: Entries) -> Floats:
        """The expected errors of each subtree if it had all of its parent's entries, of which it lacks some."""
        if self.coded.gaps.any():  # the shares of missing values would change, so all rows flow again
            leaves, owner, at_leaves = self._fed(heaviest, entries)
            return np.bincount(owner, self._as_leaves(at_leaves, len(leaves))[1]).astype(np.float64)
        leaves, owner, at_leaves = self._fed(heaviest, newcomers)
        cells = ranges(self.first_label[leaves], self.classes[leaves])
        residents = Entries(
            self.row_of_class[self.label[cells]],
            np.arange(len(leaves)).repeat(self.classes[leaves]),
            self.label_mass[cells],
            None,
        )
        at_leaves = joined([residents, Entries(at_leaves.row, at_leaves.node, at_leaves.mass, None)])
        added = self._as_leaves(at_leaves, len(leaves))[1] - self.expected[leaves]
        return self.expected[heaviest] + np.bincount(owner, added)

    def _flow(self, nodes: Codes, entries: Entries) -> Iterator[tuple[Codes, Codes, Codes, Entries]]:
        """Level by level under these nodes: the nodes with rows, their parents' places, their branches, the rows."""
        parent = branch = np.full(len(nodes), -1)
        while True:
            yield nodes, parent, branch, entries
            test = self.test[nodes]
            if not (test >= 0).any():
                return
            parent, branch, entries = descend(self.coded, entries, self._features(test), self.forest.cut[test])
            nodes = self._nodes_at(test[parent], branch)

    def _nodes_at(self, test: Codes, branch: Codes) -> Codes:
        """A raised subtree can meet a label that it has no branch for; the branch is then added, as a leaf."""
        key = test * self.width + branch
        at = self.edge_key.searchsorted(key)
        nodes: Codes = self.edge_node.take(at, mode="clip")
        new = (self.edge_key.take(at, mode="clip") != key).nonzero()[0]
        if len(new):
            new = new[key[new].argsort()]
            nodes[new] = len(self.test) + np.arange(len(new))
            self.edge_key = np.insert(self.edge_key, at[new], key[new])
            self.edge_node = np.insert(self.edge_node, at[new], nodes[new])
            self.hangs_from = np.append(self.hangs_from, test[new])
            self.test = np.append(self.test, np.full(len(new), -1))
            for name in ("unsettled", "raised", "mass", "as_leaf", "expected", "first_label", "classes"):
                setattr(self, name, np.pad(getattr(self, name), (0, len(new))))
        return nodes


def _among(entries: Entries, chosen: Mask) -> Entries:
    """The entries at the chosen nodes, with those nodes numbered afresh."""
    kept = chosen[entries.node].nonzero()[0]
    return entries.take(kept, (chosen.cumsum() - 1)[entries.node[kept]])


def _merged(entries: Entries, rows: int) -> Entries:
    """Put the fractions of a row that have come back to one node together again."""
    if entries.size is None:
        return entries
    key = entries.node * rows + entries.row
    order = order_of(key, (int(entries.node.max()) + 1) * rows)
    starts = starts_of(key[order])
    first = entries.take(order[starts])
    return Entries(first.row, first.node, np.add.reduceat(entries.size[order], starts), first.weight)
