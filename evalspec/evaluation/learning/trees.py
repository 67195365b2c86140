"""A tree in the words and numbers of the record."""

import math
from collections.abc import Sequence

import numpy as np

from evalspec import record
from evalspec.data.table import Feature, Table
from evalspec.evaluation.estimates import amount
from evalspec.learners.forest import Forest
from evalspec.runs import Array

MOST_NODES = 2000


def number(value: float) -> str:
    """A threshold, without the last digits that halving leaves.

    >>> [number(value) for value in (60.0, 0.1 / 2 + 0.2 / 2, 16777216.5, 1.5e-9, 1234567890123456.0)]
    ['60', '0.15', '16777216.5', '1.5e-09', '1234567890123456']
    """
    return f"{value + 0.0:.15g}" if abs(value) < 1e14 else repr(value).removesuffix(".0")


def comparison(name: str, branch: int, threshold: float) -> str:
    return f"{name} {'>' if branch else '<='} {number(float(threshold))}"


class Wording:
    def __init__(self, table: Table, features: Sequence[Feature], forest: Forest) -> None:
        self.table, self.features, self.forest = table, features, forest

    def feature(self, node: int) -> Feature:
        return self.features[int(self.forest.feature[node])]

    def condition(self, node: int) -> str:
        """What leads from its parent to this node."""
        parent, branch = self.forest.parent[node], self.forest.branch[node]
        feature = self.feature(parent)
        if feature.nominal:
            return f"{feature.name} = {self.table.labels[feature.name][branch]}"
        return comparison(feature.name, branch, self.forest.threshold[parent])

    def tree(self, predictions: Array, training_accuracy: float | None) -> record.Tree:
        forest = self.forest
        nodes = forest.reachable().nonzero()[0]
        ids = {node: place for place, node in enumerate(nodes[:MOST_NODES].tolist())}
        if len(nodes) > MOST_NODES:  # a node has all of its children or none, unless it is the root
            torn = forest.parent[nodes[MOST_NODES]]
            ids = {node: place for node, place in ids.items() if torn == 0 or forest.parent[node] != torn}
        importance = forest.importance(len(self.features))
        return record.Tree(
            leaves=int((forest.feature[nodes] < 0).sum()),
            depth=int(forest.depths()[nodes[-1]]),
            training_accuracy=training_accuracy,
            impurity=forest.measure,
            nodes=[self._node(node, ids, predictions) for node in ids],
            importance={
                self.features[feature].name: float(importance[feature] / importance.sum())
                for feature in np.argsort(-importance, kind="stable")
                if importance[feature] > 0
            },
        )

    def _node(self, node: int, ids: dict[int, int], predictions: Array) -> record.Node:
        forest, summary, classes = self.forest, self.forest.summary, self.table.classes
        tests = forest.feature[node] >= 0
        impurity = float(summary.impurity[node])
        cells = slice(forest.first_label[node], forest.first_label[node] + summary.classes[node])
        masses = zip(summary.label[cells].tolist(), summary.label_mass[cells].tolist(), strict=True)
        return record.Node(
            id=ids[node],
            parent=ids[int(forest.parent[node])] if node else None,
            rows=amount(float(summary.size[node])),
            prediction=classes[predictions[node]] if classes else float(predictions[node]),
            feature=self.feature(node).name if tests else None,
            threshold=_threshold(forest.threshold[node]) if tests else None,
            condition=self.condition(node) if node else None,
            distribution={classes[label]: amount(mass) for label, mass in masses},
            entropy=impurity,
            candidates=[
                record.Candidate(
                    self.features[offer.feature].name,
                    max(impurity - offer.gain, 0.0),
                    offer.gain,
                    offer.gain_ratio,
                    _threshold(offer.threshold),
                )
                for offer in (forest.working.get(node, []) if tests else [])
            ],
        )


def _threshold(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
