"""Where ID3 and C4.5 differ as they grow: when to stop, which test wins, and where its threshold lies."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from evalspec.arrays import Codes, Floats, Mask
from evalspec.learners.coding import Coded
from evalspec.learners.examples import SLACK, Settings, Subset
from evalspec.learners.node_statistics import NodeStatistics
from evalspec.learners.search import GAIN_TIE, Tests


class Id3:
    def __init__(self, coded: Coded, settings: Settings) -> None:
        self.coded = coded
        self.settings = settings

    def mixed(self, stats: NodeStatistics) -> Mask:
        return stats.others >= 1 - SLACK

    def judged(self, tests: Tests, mass: Floats) -> Tests:
        return tests

    def choose(self, tests: Tests, tree: Codes, tie: Floats) -> Codes:
        """Each node's feature, or -1."""
        enough = tests.gain >= self.settings.min_gain - tie
        merit = np.where(enough, tests.gain_ratio() if self.settings.criterion == "gain_ratio" else tests.gain, -np.inf)
        return np.where(enough.any(axis=0), (merit >= merit.max(axis=0) - tie).argmax(axis=0), -1)

    def thresholds(self, feature: int, below: Codes, above: Codes, tree: Codes) -> tuple[Codes, Floats]:
        """The highest code that goes left, and the threshold."""
        return below, _midpoint(self.coded.values(feature, below), self.coded.values(feature, above))


class C45:
    def __init__(self, coded: Coded, subsets: Sequence[Subset]) -> None:
        self.coded = coded
        # For each feature, the codes in each tree's training rows, as tree × space + code.
        self.present = [self._present(feature, subsets) for feature in range(coded.features)]
        trees = np.arange(len(subsets) + 1)
        values = [
            np.diff(keys.searchsorted(trees * space)) for keys, space in zip(self.present, coded.space, strict=True)
        ]
        rows = np.array([subset.size for subset in subsets])
        many_valued = coded.nominal[:, None] & (np.array(values) >= 0.3 * rows - SLACK)
        self.averaged = ~many_valued | many_valued.all(axis=0)

    def _present(self, feature: int, subsets: Sequence[Subset]) -> Codes:
        present = np.zeros((len(subsets), self.coded.space[feature]), dtype=bool)
        for codes, subset in zip(present, subsets, strict=True):
            codes[self.coded.codes[feature][subset.rows]] = True
        present[:, 0] = False
        return present.ravel().nonzero()[0]

    def mixed(self, stats: NodeStatistics) -> Mask:
        return stats.errors >= SLACK

    def judged(self, tests: Tests, mass: Floats) -> Tests:
        """A numeric test pays for having had many cuts to choose from."""
        gain = tests.gain - np.log2(np.maximum(tests.cuts, 1)) / mass
        gain[~self.coded.nominal[:, None] & (gain < SLACK)] = -np.inf
        return structs.replace(tests, gain=gain)

    def choose(self, tests: Tests, tree: Codes, tie: Floats) -> Codes:
        averaged = np.isfinite(tests.gain) & self.averaged[:, tree]
        offered = averaged.sum(axis=0)
        average = np.where(averaged, tests.gain, 0).sum(axis=0) / np.maximum(offered, 1)
        eligible = (offered > 0) & (tests.gain >= np.maximum(average - 1e-3, GAIN_TIE))
        chosen, best = np.full(len(tree), -1), np.zeros(len(tree))
        for feature, ratio in enumerate(np.where(eligible, tests.gain_ratio(), 0)):
            wins = ratio > best + SLACK
            chosen[wins], best[wins] = feature, ratio[wins]
        return chosen

    def thresholds(self, feature: int, below: Codes, above: Codes, tree: Codes) -> tuple[Codes, Floats]:
        """The last value of the tree's training rows that is not past the midpoint, found by bisection."""
        lower, upper = self.coded.values(feature, below), self.coded.values(feature, above)
        limit = _midpoint(lower, upper) + (upper / 2 - lower / 2) * (2 * SLACK)
        present, offset = self.present[feature], tree * self.coded.space[feature]
        low, high = present.searchsorted(offset + below), present.searchsorted(offset + above)
        for _ in range(int((high - low).max() - 1).bit_length()):
            middle = (low + high) // 2
            within = self.coded.values(feature, present[middle] - offset) <= limit
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        cut = present[low] - offset
        return cut, self.coded.values(feature, cut)


def _midpoint(lower: Floats, upper: Floats) -> Floats:
    middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)
