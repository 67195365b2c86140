"""Withholds what a recorded tree would say of a few rows."""

import math
from collections import defaultdict

from msgspec.structs import replace

from evalspec.evaluation.withholding import cell
from evalspec.record import Candidate, Node, Tree

_SLACK = 1e-9  # fractions of rows add up inexactly


def without_small_values(tree: Tree, least: int) -> Tree:
    """Every leaf of `least` rows keeps its value. A smaller node loses it, and so does any node from which the values
    below it could be subtracted to leave that of a few rows."""
    uncovered: dict[int | None, float] = defaultdict(float)  # by node: its rows that no value below it accounts for
    parents, above_hidden, nodes = {node.parent for node in tree.nodes}, set(), []
    for node in reversed(tree.nodes):
        size = node.rows or 0
        rows = uncovered[node.id] if node.id in parents else size
        if 0 < rows < least - _SLACK:
            uncovered[node.parent] += rows
            above_hidden.add(node.parent)
            nodes.append(replace(node, prediction=None, distribution={}, entropy=None, candidates=[], withheld=True))
            continue
        # A test's gain gives the difference between its sides.
        offers = [
            offer
            for offer in node.candidates
            if not (_isolates(offer, size, least) or (offer.feature == node.feature and node.id in above_hidden))
        ]
        nodes.append(replace(node, candidates=offers, withheld=offers != node.candidates))
    return replace(tree, nodes=nodes[::-1])


def without_small_counts(tree: Tree, least: int, *, weighted: bool) -> Tree:
    """Cut the tree short at nodes under `least` rows, and withhold those counts and the small ones of classes."""
    places: dict[int | None, int | None] = {None: None}  # the new ids of the nodes that keep their children
    nodes: list[Node] = []
    for node in tree.nodes:
        if node.parent not in places:
            continue
        node_id, node = node.id, replace(node, id=len(nodes), parent=places[node.parent])
        if (node.rows or 0) < least:
            nodes.append(replace(node, rows=None, threshold=None))
            continue
        places[node_id] = node.id
        # A weight does not tell how many rows bear it.
        classes = {} if weighted else {label: cell(rows, least) for label, rows in node.distribution.items()}
        nodes.append(replace(node, distribution=classes, withheld=node.withheld or classes != node.distribution))
    if nodes[0].rows is None:
        return replace(tree, nodes=nodes, training_accuracy=None, importance={})
    return replace(tree, nodes=nodes)


def _isolates(offer: Candidate, rows: float, least: int) -> bool:
    """Whether one side of a test has under `least` rows, going by the entropy of its split: gain / gain ratio."""
    share = min(least / rows, 0.5)
    fairest = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
    return offer.gain > 0 and (rows < 2 * least or offer.gain < offer.gain_ratio * (fairest - _SLACK))
