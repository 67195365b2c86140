"""ID3 and C4.5 as a textbook would write them: recursive, a row at a time, and slow."""

import math
from collections import defaultdict, namedtuple
from itertools import pairwise
from statistics import NormalDist

Row = namedtuple("Row", "values target size weight")  # a missing value is None; a label is an int
Test = namedtuple("Test", "feature threshold gain ratio")
EPS = 1e-6


class Node:
    def __init__(self, rows):
        self.rows, self.test, self.children = rows, None, {}


def size(rows):
    return sum(row.size for row in rows)


def mass(rows):
    return sum(row.size * row.weight for row in rows)


def by_class(rows):
    masses = defaultdict(float)
    for row in rows:
        masses[row.target] += row.size * row.weight
    return masses


def majority(rows):
    masses = by_class(rows)
    return min(label for label in masses if masses[label] >= max(masses.values()) - 1e-9 * mass(rows))


def mean(rows):
    return sum(row.size * row.weight * row.target for row in rows) / mass(rows)


def entropy_of(parts):
    return -sum(part / sum(parts) * math.log2(part / sum(parts)) for part in parts if part > 1e-12)


def entropy(rows):
    return entropy_of(by_class(rows).values())


def gini(rows):
    return 1 - sum((part / mass(rows)) ** 2 for part in by_class(rows).values())


def variance(rows):
    centre = mean(rows)
    return sum(row.size * row.weight * (row.target - centre) ** 2 for row in rows) / mass(rows)


def branches(rows, feature, threshold):
    """The rows whose value is known, by branch."""
    parts = defaultdict(list)
    for row in rows:
        if (value := row.values[feature]) is not None:
            parts[value if threshold is None else int(value > threshold)].append(row)
    return dict(sorted(parts.items()))


def divide(rows, test):
    parts = branches(rows, test.feature, test.threshold)
    known = sum(map(mass, parts.values()))
    lacking = [row for row in rows if row.values[test.feature] is None]
    return {
        branch: part + [row._replace(size=row.size * mass(part) / known) for row in lacking]
        for branch, part in parts.items()
    }


def best_test(rows, feature, impurity, least, tie):
    """A feature's best test, and how many it had to choose from."""
    known = [row for row in rows if row.values[feature] is not None]
    values = sorted({row.values[feature] for row in known})
    numeric = any(isinstance(value, float) for value in values)
    tests = []
    for threshold in [(low + high) / 2 for low, high in pairwise(values)] if numeric else [None]:
        parts = branches(rows, feature, threshold).values()
        if sum(size(part) >= least - EPS for part in parts) >= 2:
            gain = (mass(known) * impurity(known) - sum(mass(part) * impurity(part) for part in parts)) / mass(rows)
            split = entropy_of([*map(mass, parts), mass(rows) - mass(known)])
            tests.append(Test(feature, threshold, gain, split))
    best = next((test for test in tests if test.gain >= max(test.gain for test in tests) - tie), None)
    return best, len(tests)


def id3(rows, criterion="gain", min_leaf=1, min_gain=0.0, max_depth=math.inf):
    node = Node(rows)
    impurity = {"gini": gini, "variance": variance}.get(criterion, entropy)
    if criterion == "variance":
        mixed, tie = len({row.target for row in rows}) > 1, 1e-12 * variance(rows)
    else:
        mixed, tie = size([row for row in rows if row.target != majority(rows)]) >= 1 - EPS, 1e-12
    if not mixed or max_depth == 0:
        return node
    offers = (best_test(rows, feature, impurity, min_leaf, tie)[0] for feature in range(len(rows[0].values)))
    tests = [test for test in offers if test and test.gain >= min_gain - tie]
    merits = [test.gain / test.ratio if criterion == "gain_ratio" else test.gain for test in tests]
    if tests:
        node.test = next(test for test, merit in zip(tests, merits, strict=True) if merit >= max(merits) - tie)
        for branch, part in divide(rows, node.test).items():
            node.children[branch] = id3(part, criterion, min_leaf, min_gain, max_depth - 1)
    return node


def c45(rows, min_leaf=2, pruning=0.25, max_depth=math.inf):
    node = grow_c45(rows, rows, min_leaf, max_depth)
    collapse(node)
    if pruning is not None:
        prune(node, pruning)
    return node


def grow_c45(rows, training, min_leaf, max_depth):
    node = Node(rows)
    if errors(rows) < EPS or max_depth == 0:
        return node
    seen = [{row.values[feature] for row in training} - {None} for feature in range(len(rows[0].values))]
    numeric = [any(isinstance(value, float) for value in values) for values in seen]
    many = [
        not number and len(values) >= 0.3 * size(training) - EPS for values, number in zip(seen, numeric, strict=True)
    ]
    tests = []
    for feature, values in enumerate(seen):
        known = [row for row in rows if row.values[feature] is not None]
        least = max(min_leaf, min(25, 0.1 * size(known) / len(by_class(training)))) if numeric[feature] else min_leaf
        test, cuts = best_test(rows, feature, entropy, least, EPS)
        if test and numeric[feature]:
            gap = 2 * min(abs(row.values[feature] - test.threshold) for row in known)
            threshold = max(value for value in values if value <= test.threshold + EPS * gap)
            test = test._replace(threshold=threshold, gain=test.gain - math.log2(cuts) / mass(rows))
        if test and (test.gain >= EPS or not numeric[feature]):
            tests.append(test)
    gains = [test.gain for test in tests if all(many) or not many[test.feature]]
    best = 0
    for test in tests:
        if gains and test.gain >= sum(gains) / len(gains) - 1e-3 and test.gain / test.ratio > best + EPS:
            node.test, best = test, test.gain / test.ratio
    if node.test:
        for branch, part in divide(rows, node.test).items():
            node.children[branch] = grow_c45(part, training, min_leaf, max_depth - 1)
    return node


def errors(rows):
    return mass(rows) - max(by_class(rows).values())


def leaves(node):
    return [leaf for child in node.children.values() for leaf in leaves(child)] if node.test else [node]


def collapse(node):
    if sum(errors(leaf.rows) for leaf in leaves(node)) >= errors(node.rows) - 1e-3:
        node.test, node.children = None, {}
    for child in node.children.values():
        collapse(child)


def upper_limit(total, wrong, confidence):
    if wrong < 1:
        none = total * (1 - confidence ** (1 / total))
        return none + wrong * (upper_limit(total, 1, confidence) - none)
    if wrong + 0.5 >= total:
        return max(total, wrong)
    z, rate = NormalDist().inv_cdf(1 - confidence), (wrong + 0.5) / total
    spread = z * math.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
    return total * (rate + z * z / (2 * total) + spread) / (1 + z * z / total)


def expected(node, confidence):
    return sum(upper_limit(mass(leaf.rows), errors(leaf.rows), confidence) for leaf in leaves(node))


def refilled(node, rows):
    fresh = Node(rows)
    if node is not None and node.test:
        fresh.test = node.test
        fresh.children = {key: refilled(node.children.get(key), part) for key, part in divide(rows, node.test).items()}
    return fresh


def prune(node, confidence):
    if not node.test:
        return
    for child in node.children.values():
        prune(child, confidence)
    most = max(mass(child.rows) for child in node.children.values())
    raised = refilled([child for child in node.children.values() if mass(child.rows) >= most - EPS][-1], node.rows)
    as_is, as_leaf, as_child = (expected(tree, confidence) for tree in (node, Node(node.rows), raised))
    if as_leaf <= min(as_is, as_child) + 0.1 + EPS:
        node.test, node.children = None, {}
    elif as_child <= as_is + 0.1 + EPS:
        node.test, node.children, node.was_raised = raised.test, raised.children, True
        prune(node, confidence)


def shares(node, values, classes, smoothing):
    """Each class's share for a row; with no classes, the prediction of a regression tree."""
    if node.test:
        value = values[node.test.feature]
        if value is None:
            blend = [
                [mass(child.rows) / mass(node.rows) * share for share in shares(child, values, classes, smoothing)]
                for child in node.children.values()
            ]
            return [sum(parts) for parts in zip(*blend, strict=True)]
        branch = value if node.test.threshold is None else int(value > node.test.threshold)
        if branch in node.children:
            return shares(node.children[branch], values, classes, smoothing)
    if not classes:
        return [mean(node.rows)]
    masses = by_class(node.rows)
    return [(masses[label] + smoothing) / (mass(node.rows) + smoothing * classes) for label in range(classes)]
