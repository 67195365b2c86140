"""Grows ID3 and C4.5 trees, a whole level at a time, and one tree for each of several subsets at once."""

import math
from collections.abc import Sequence

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.learners.choosing import C45, Id3
from evalspec.learners.coding import Coded
from evalspec.learners.entries import Entries, at_roots, descend
from evalspec.learners.examples import SLACK, Settings, Subset, is_nominal
from evalspec.learners.forest import Forest, Level, Offer, stack
from evalspec.learners.frontier import frontier_of
from evalspec.learners.impurity import Measure, Purity, x_log_x
from evalspec.learners.node_statistics import summarise
from evalspec.learners.search import Tests, gain_tie, search
from evalspec.runs import order_of

WORKING_DEPTH = 3  # the deepest nodes that keep their working
WORKING_NODES = 40  # of one level


def grow(coded: Coded, subsets: Sequence[Subset], settings: Settings, *, working: bool = False) -> Forest:
    """Unpruned trees. With `working`, the tests that were on offer near the top are kept."""
    examples = coded.examples
    of_labels: Measure = "gini" if settings.criterion == "gini" else "entropy"
    measure: Measure = of_labels if is_nominal(examples.target) else "variance"
    rules = C45(coded, subsets) if settings.kind == "c45" else Id3(coded, settings)
    table = x_log_x(np.arange(max(len(subset.rows) for subset in subsets) + 1))

    entries = at_roots(subsets, examples.weight)
    tree = np.arange(len(subsets))
    parent, branch = np.full((2, len(subsets)), -1, dtype=np.intp)
    levels: list[Level] = []
    while True:
        nodes, depth = len(tree), len(levels)
        stats = summarise(examples, entries, nodes, measure)
        cut = np.zeros(nodes, dtype=np.intp)
        level = Level(parent, branch, stats, cut - 1, cut, np.full(nodes, np.nan), {})
        levels.append(level)
        opened = (rules.mixed(stats) & (stats.size >= 2 * (settings.min_leaf - SLACK))).nonzero()[0]
        if depth == settings.max_depth or not len(opened):
            break

        entries, tree = _gathered(entries, opened, nodes), tree[opened]
        frontier = frontier_of(examples, entries, stats, opened, levels[0].stats.classes[tree])
        purity = Purity(measure, table if frontier.sums[0] is None else None)
        shown = working and depth <= WORKING_DEPTH
        losers = shown or settings.criterion == "gain_ratio"
        tests = rules.judged(search(coded, frontier, purity, settings, losers=losers), stats.mass[opened])
        feature = rules.choose(tests, tree, gain_tie(frontier, purity))
        split = (feature >= 0).nonzero()[0]
        if not len(split):
            break
        level.feature[opened] = feature
        level.cut[opened[split]], level.threshold[opened[split]] = _thresholds(
            rules, tests, feature[split], split, tree
        )
        if shown:
            level.working.update(
                {int(opened[node]): _offers(rules, tests, node, tree) for node in split[:WORKING_NODES]}
            )

        parent, branch, entries = descend(coded, entries, feature, level.cut[opened])
        parent, tree = opened[parent], tree[parent]
    return stack(levels, measure)


def _gathered(entries: Entries, opened: Codes, nodes: int) -> Entries:
    """The entries of the opened nodes, in order of node, with those nodes numbered afresh."""
    place = np.full(nodes, len(opened), dtype=np.min_scalar_type(len(opened)))
    place[opened] = np.arange(len(opened))
    held = np.bincount(entries.node, minlength=nodes)[opened]
    order = order_of(place[entries.node], len(opened) + 1)[: held.sum()]
    return entries.take(order, np.arange(len(opened)).repeat(held))


def _thresholds(rules: Id3 | C45, tests: Tests, features: Codes, nodes: Codes, tree: Codes) -> tuple[Codes, Floats]:
    """The cut and threshold of each feature's test at the matching node."""
    cut, threshold = np.zeros(len(nodes), dtype=np.intp), np.full(len(nodes), np.nan)
    for feature in np.bincount(features[~rules.coded.nominal[features]]).nonzero()[0].tolist():
        chosen = (features == feature).nonzero()[0]
        at = nodes[chosen]
        below, above = tests.below[feature, at], tests.above[feature, at]
        cut[chosen], threshold[chosen] = rules.thresholds(feature, below, above, tree[at])
    return cut, threshold


def _offers(rules: Id3 | C45, tests: Tests, node: int, tree: Codes) -> list[Offer]:
    features = np.isfinite(tests.gain[:, node]).nonzero()[0]
    gain = np.maximum(tests.gain[features, node], 0.0)
    ratio = gain / np.maximum(tests.split_information[features, node], math.ulp(1.0))
    _, threshold = _thresholds(rules, tests, features, np.full(len(features), node), tree)
    return list(map(Offer, features.tolist(), gain.tolist(), ratio.tolist(), threshold.tolist()))
