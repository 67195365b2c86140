"""Random halves of the rows, on which a learner shows how much it depends on its training sample."""

import numpy as np
from msgspec import structs

from evalspec.arrays import Codes
from evalspec.blocks.block import Block
from evalspec.evaluation.learning.splits import Split, crossed
from evalspec.learners.examples import Subset
from evalspec.learners.folds import Dealer
from evalspec.metrics.engine.groups import totals_by

HALVINGS = 10
_DEALS_EACH = 3
MOST_HALVED = 20_000  # rows; the halves take longer than ten folds do


def halvings(subset: Subset, classes: Codes | None, cluster: Codes | None, seed: int) -> list[Split]:
    """Divisions in two. Unlike folds they are not stratified: class shares vary between samples, and sway a learner.

    Of several times as many, those at even steps from the most lopsided down are kept, so that rare ones show.
    """

    def imbalance(split: Split) -> float:
        if classes is None or split.fold is None:
            return 0.0
        sign = (2.0 * split.fold - 1) * (1 if split.scored.count is None else split.scored.count)
        return float(np.square(totals_by(classes[split.scored.rows], sign)).sum())

    deals = HALVINGS * _DEALS_EACH
    splits = [crossed(Dealer(subset, None, cluster, deals * seed + turn).folds(2)) for turn in range(deals)]
    return sorted(splits, key=imbalance, reverse=True)[::_DEALS_EACH]


def halves_of(scored: Block, strata: Codes | None) -> list[Block]:
    """The two folds of a halving, with rows counted up to the size of the whole, in the other fold's mix of strata.

    The strata are classes. Cross-validation scores a model on the mix that it learned from, but a class that is common
    in one half is rare in the other, which would hide how the model favours it.
    """
    strata = np.zeros(scored.rows, np.intp) if strata is None else strata
    count = np.ones(scored.rows) if scored.count is None else scored.count
    whole, halves = totals_by(strata, count), []
    for side in range(2):
        rows = np.flatnonzero(scored.fold == side)
        own, copies = strata[rows], count[rows]
        here = totals_by(own, copies)[own]
        copies = copies * np.maximum(whole[own] - here, 0.5) / here  # a class that the other fold lacks still counts
        halves.append(structs.replace(scored.take(rows), count=copies * (count.sum() / copies.sum())))
    return halves
