"""Deals rows into folds, by the seed, the order of the rows, and their classes and clusters alone."""

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes, Floats, Mask
from evalspec.learners.examples import Subset
from evalspec.runs import bits, number_keys, order_of, tally

MOST_SHUFFLED = 4_000_000  # copies; past this, each row's are dealt out evenly instead of one by one
TRAINING_ONLY = -1


class FoldPlan(Struct, frozen=True):
    """A subset's rows in pieces, in order of row. Each fold is scored by a model that learned from all the rest."""

    subset: Subset
    folds: int
    place: Codes  # of the piece's row in the subset
    fold: Codes  # or TRAINING_ONLY
    count: Floats | None
    one_copy_out: bool = False  # a piece stands for as many folds as it has copies, which all train alike

    @property
    def folds_of_copies(self) -> float:
        """The folds that there would be if each copy were a row of its own."""
        return self.subset.size if self.one_copy_out else self.folds

    def scored(self) -> list[Codes]:
        """Each fold's pieces."""
        order = order_of(self.fold + 1, self.folds + 1)
        return np.split(order, np.bincount(self.fold + 1, minlength=self.folds + 1).cumsum()[:-1])[1:]

    def held_out(self, pieces: Codes) -> Subset:
        return Subset(self.subset.rows[self.place[pieces]], None if self.count is None else self.count[pieces])

    def training(self, pieces: Codes) -> Subset:
        """What is left without these pieces."""
        if self.subset.count is None or self.count is None:
            return Subset(np.delete(self.subset.rows, self.place[pieces]))
        count = self.subset.count.copy()
        count[self.place[pieces]] -= 1 if self.one_copy_out else self.count[pieces]
        return Subset(self.subset.rows[count > 0], count[count > 0])


def whole_rows(subset: Subset, fold: Codes, *, one_copy_out: bool = False) -> FoldPlan:
    return FoldPlan(subset, int(fold.max()) + 1, np.arange(len(fold)), fold.astype(np.intp), subset.count, one_copy_out)


def held_rows(subset: Subset, held: Mask) -> FoldPlan:
    return whole_rows(subset, np.where(held, 0, TRAINING_ONLY))


class Dealer:
    """`classes` and `cluster` are for all rows of the examples; either may be None."""

    def __init__(self, subset: Subset, classes: Codes | None, cluster: Codes | None, seed: int) -> None:
        self.subset, self.seed = subset, seed
        self.classes = np.zeros(len(subset.rows), np.intp) if classes is None else classes[subset.rows].astype(np.intp)
        self.cluster = None if cluster is None else _by_first_row(cluster[subset.rows])
        self.units = int(subset.size) if self.cluster is None else int(self.cluster.max()) + 1

    def folds(self, folds: int) -> FoldPlan:
        """Stratified. With fewer rows or clusters than folds, each is a fold."""
        folds = min(folds, self.units)
        place, first, copies = self._lined_up()
        if copies is None:
            return self._plan(folds, place, first % folds, None)
        touched = np.minimum(copies, folds)
        line = np.arange(len(place)).repeat(touched)
        step = np.arange(len(line)) - (touched.cumsum() - touched)[line]
        return self._plan(folds, place[line], (first[line] + step) % folds, (copies[line] - step - 1) // folds + 1)

    def holdout(self, share: float) -> FoldPlan:
        """One fold of that share, to the nearest row or cluster, and never all or none. There must be two."""
        held = min(max(int(self.units * share + 0.5), 1), self.units - 1)
        place, first, copies = self._lined_up()

        def held_before(position: Codes) -> Codes:
            return np.floor(position * (held / self.units) + 0.5).astype(np.int64)

        taken = held_before(first + (1 if copies is None else copies)) - held_before(first)
        if copies is None:
            return self._plan(1, place, taken - 1, None)
        count = np.concatenate([taken, copies - taken])
        fold = np.repeat([0, TRAINING_ONLY], len(place))
        return self._plan(1, np.tile(place, 2)[count > 0], fold[count > 0], count[count > 0])

    def leave_one_out(self) -> FoldPlan:
        if self.cluster is not None:
            return whole_rows(self.subset, self.cluster)
        return whole_rows(self.subset, np.arange(len(self.subset.rows)), one_copy_out=True)

    def _lined_up(self) -> tuple[Codes, Codes, Codes | None]:
        """Put the copies or clusters in a shuffled line, class after class.

        Returns rows, each one's position in the line, and how many positions it takes if not one.
        """
        place = np.arange(len(self.subset.rows))
        if self.cluster is not None:
            return place, self._positions(self._cluster_strata(self.cluster))[self.cluster], None
        if self.subset.count is None:
            return place, self._positions(self.classes), None
        copies = self.subset.count.astype(np.int64)
        if self.units <= MOST_SHUFFLED:
            return place.repeat(copies), self._positions(self.classes.repeat(copies)), None
        order = self._shuffled(self.classes)
        return order, copies[order].cumsum() - copies[order], copies[order]

    def _shuffled(self, strata: Codes) -> Codes:
        """NumPy keeps a bit generator's raw stream the same from version to version, but not its shuffles."""
        random_bits = 63 - bits(len(strata)) - bits(int(strata.max()) + 1)
        draws = (np.random.PCG64(self.seed).random_raw(len(strata)) >> np.uint64(64 - random_bits)).astype(np.int64)
        return order_of(strata << random_bits | draws, int(strata.max()) + 1 << random_bits)

    def _positions(self, strata: Codes) -> Codes:
        position = np.empty(len(strata), dtype=np.intp)
        position[self._shuffled(strata)] = np.arange(len(strata))
        return position

    def _cluster_strata(self, cluster: Codes) -> Codes:
        """Clusters are alike when their rarest class is the same and their sizes are within a factor of 2."""
        rarity = np.bincount(self.classes, self.subset.count).argsort(kind="stable").argsort()
        rarest = np.full(self.units, len(rarity))
        np.minimum.at(rarest, cluster, rarity[self.classes])
        strata: Codes = rarest * 64 + np.frexp(np.bincount(cluster, self.subset.count))[1]
        return strata

    def _plan(self, folds: int, place: Codes, fold: Codes, copies: Array | None) -> FoldPlan:
        if self.subset.count is None or self.cluster is not None:
            return whole_rows(self.subset, fold)
        piece, (count,) = tally(place * (folds + 1) + fold + 1, len(self.subset.rows) * (folds + 1), [copies])
        place, fold = np.divmod(piece, folds + 1)
        return FoldPlan(self.subset, folds, place, fold - 1, count.astype(np.float64))


def _by_first_row(cluster: Codes) -> Codes:
    """Number clusters in the order in which they appear, so that their names do not matter."""
    first = np.full(int(cluster.max()) + 1, len(cluster))
    np.minimum.at(first, cluster, np.arange(len(cluster)))
    return number_keys(first[cluster], len(cluster))[1]
