import numpy as np
import pytest

from evalspec.learners import folds
from evalspec.learners.examples import Subset
from evalspec.learners.folds import Dealer

CLASSES = np.random.default_rng(0).choice(3, 203, p=[0.7, 0.25, 0.05])
ALL = Subset(np.arange(203))


def table(plan, classes=CLASSES):
    """Copies by fold and class; the last line is of those that only train."""
    counts = np.zeros((plan.folds + 1, classes.max() + 1))
    np.add.at(counts, (plan.fold, classes[plan.subset.rows[plan.place]]), 1 if plan.count is None else plan.count)
    return counts


def test_folds_are_even_and_stratified():
    counts = table(Dealer(ALL, CLASSES, None, 0).folds(10))[:-1]
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_folds_follow_the_generators_raw_stream():
    draws = np.random.PCG64(7).random_raw(203).tolist()
    line = sorted(range(203), key=lambda row: (CLASSES[row], draws[row]))
    assert Dealer(ALL, CLASSES, None, 7).folds(4).fold.tolist() == [line.index(row) % 4 for row in range(203)]


def test_fewer_rows_than_folds():
    plan = Dealer(Subset(np.array([2, 5, 9])), CLASSES, None, 0).folds(10)
    assert (plan.folds, sorted(plan.fold)) == (3, [0, 1, 2])


@pytest.mark.parametrize("deal", [lambda dealer: dealer.folds(5), lambda dealer: dealer.holdout(0.3)])
def test_copies_are_dealt_as_separate_rows_are(deal):
    count = np.random.default_rng(1).integers(1, 9, 203)
    counted = deal(Dealer(Subset(ALL.rows, count.astype(float)), CLASSES, None, 3))
    spelled = deal(Dealer(Subset(np.arange(count.sum())), CLASSES.repeat(count), None, 3))
    expanded = zip(
        counted.place.repeat(counted.count.astype(int)), counted.fold.repeat(counted.count.astype(int)), strict=True
    )
    assert list(expanded) == sorted(zip(ALL.rows.repeat(count), spelled.fold, strict=True))


def test_huge_counts_are_not_expanded():
    count = np.random.default_rng(1).integers(1, 10**12, 203).astype(float)
    count[:20] = 3
    assert count.sum() > folds.MOST_SHUFFLED
    dealer = Dealer(Subset(ALL.rows, count), CLASSES, None, 0)
    plan = dealer.folds(10)
    assert np.bincount(plan.place, plan.count).tolist() == count.tolist()
    assert np.ptp(table(plan)[:-1], axis=0).max() <= 1
    for pieces in plan.scored():
        assert plan.training(pieces).size + plan.held_out(pieces).size == count.sum()
    held, rest = table(dealer.holdout(0.3))
    assert np.abs(held - 0.3 * (held + rest)).max() < 2


@pytest.mark.parametrize(("share", "rows"), [(0.3, 61), (0.0001, 1), (0.9999, 202)])
def test_holdout(share, rows):
    held, rest = table(Dealer(ALL, CLASSES, None, 0).holdout(share))
    assert held.sum() == rows
    assert np.abs(held - share * (held + rest)).max() <= 1.01


@pytest.mark.parametrize("deal", [lambda d: d.folds(5), lambda d: d.holdout(0.4), lambda d: d.leave_one_out()])
def test_clusters_stay_whole_whatever_their_names(deal):
    cluster = np.random.default_rng(2).integers(0, 40, 203)
    plan = deal(Dealer(ALL, CLASSES, cluster, 0))
    assert len(set(zip(cluster, plan.fold, strict=True))) == len(set(cluster))
    assert deal(Dealer(ALL, CLASSES, 39 - cluster, 0)).fold.tolist() == plan.fold.tolist()


def test_clusters_with_a_rare_class_are_spread_out():
    classes = (np.arange(200) % 40 == 0).astype(int)
    assert (
        table(Dealer(Subset(np.arange(200)), classes, np.arange(200) // 4, 0).folds(5), classes)[:-1, 1].tolist()
        == [1] * 5
    )


def test_leaving_one_out_leaves_out_one_copy():
    plan = Dealer(Subset(np.arange(2), np.array([1.0, 5])), None, None, 0).leave_one_out()
    trainings = [plan.training(pieces) for pieces in plan.scored()]
    assert [(part.rows.tolist(), part.count.tolist()) for part in trainings] == [([1], [5]), ([0, 1], [1, 4])]
