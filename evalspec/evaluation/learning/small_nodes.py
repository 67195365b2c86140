"""Withholds what a recorded tree would say of a few rows."""

import math
from collections import defaultdict

from msgspec.structs import replace

from evalspec.evaluation.withholding import cell
from evalspec.record.types import Candidate, Node, Tree

_SLACK = 1e-9  # fractions of rows add up inexactly


def without_small_values(tree: Tree, least: int) -> Tree:
    """Every leaf of `least` rows keeps its value. A smaller node loses it and its working, and so does any node from
    which those below it could be subtracted to leave a few rows. In regression, no mean above such a node is shown."""
    uncovered: dict[int | None, float] = defaultdict(float)  # by node: its rows that nothing shown below accounts for
    parents = {node.parent for node in tree.nodes}
    over_hidden: set[int | None] = set()  # at any distance
    nodes = []
    for node in reversed(tree.nodes):
        size = node.rows or 0
        rows = uncovered[node.id] if node.id in parents else size
        is_hidden = 0 < rows < least - _SLACK
        if is_hidden or node.id in over_hidden:
            over_hidden.add(node.parent)
        if is_hidden:
            uncovered[node.parent] += rows
            nodes.append(replace(node, prediction=None, distribution={}, entropy=None, candidates=[], withheld=True))
            continue
        # A test's gain gives the difference between its sides.
        has_hidden_side = uncovered[node.id] > 0
        offers = [
            offer
            for offer in node.candidates
            if not (_isolates(offer, size, least) or (has_hidden_side and offer.feature == node.feature))
        ]
        prediction = None if tree.impurity == "variance" and node.id in over_hidden else node.prediction
        kept = replace(node, prediction=prediction, candidates=offers)
        nodes.append(replace(kept, withheld=kept != node))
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
