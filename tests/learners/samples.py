"""Seeded examples, and trees in a form that can be compared."""

import numpy as np

from evalspec.learners.examples import Examples, Subset, is_nominal
from evalspec.learners.fitting import Trainer
from tests.learners import reference


def random_examples(seed, rows=60, classes=2, missing=0.0, weighted=False):
    random = np.random.default_rng(seed)
    columns = [
        random.normal(size=rows).round(1),
        random.integers(0, 3, rows).astype(np.int8),
        random.integers(0, 6, rows).astype(float),
        random.integers(0, 7, rows).astype(np.int16),
        random.integers(0, 2, rows).astype(np.int8),
    ]
    signal = (
        columns[0] + (columns[1] == 1) - 0.3 * columns[2] * columns[4] + (columns[3] % 3) + random.normal(size=rows) / 2
    )
    target = (signal.argsort().argsort() * classes // rows).astype(np.int8) if classes else signal.round(1)
    for column in columns:
        column[random.random(rows) < missing] = -1 if is_nominal(column) else np.nan
    weight = random.uniform(0.2, 3, rows) if weighted else None
    return Examples(columns, target, classes, weight)


def everything(examples, count=None):
    return Subset(np.arange(len(examples.target)), count)


def fit(examples, settings, count=None):
    return Trainer(examples).fit(everything(examples, count), settings)


def answers(model, examples):
    return model.answer(examples.columns, np.arange(len(examples.target)))


def reference_rows(examples, count=None):
    count = np.ones(len(examples.target)) if count is None else count
    weight = (
        np.ones(len(count)) if examples.weight is None else examples.weight / np.average(examples.weight, weights=count)
    )
    columns = [
        [None if (value < 0 if is_nominal(column) else np.isnan(value)) else value for value in column.tolist()]
        for column in examples.columns
    ]
    return list(
        map(reference.Row, zip(*columns, strict=True), examples.target.tolist(), count.tolist(), weight.tolist())
    )


def outline(tree):
    """Each node's path of branches, with its feature, threshold and rows."""
    forest, found, waiting = tree.forest, {}, [((), tree.root)]
    while waiting:
        path, node = waiting.pop()
        tests = forest.feature[node] >= 0
        threshold = forest.threshold[node] if tests and not np.isnan(forest.threshold[node]) else 0.0
        found[path] = (int(forest.feature[node]), float(threshold), float(forest.stats.size[node]))
        children = range(forest.first_child[node], forest.first_child[node] + tests * forest.children[node])
        waiting += [((*path, int(forest.branch[child])), child) for child in children]
    return found


def reference_outline(node, path=()):
    feature, threshold = (node.test.feature, node.test.threshold or 0.0) if node.test else (-1, 0.0)
    found = {path: (feature, threshold, reference.size(node.rows))}
    for branch, child in node.children.items():
        found |= reference_outline(child, (*path, branch))
    return found


def assert_same_outline(one, other):
    assert sorted(one) == sorted(other)
    np.testing.assert_allclose([one[path] for path in one], [other[path] for path in one], rtol=1e-9, atol=1e-12)
