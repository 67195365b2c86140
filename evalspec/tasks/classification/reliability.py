"""Stated probabilities against what came true, in bins of equal weight."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Codes, Floats
from evalspec.blocks.block import Block
from evalspec.metrics.engine.confusion_cells import MASS, ROWS
from evalspec.metrics.engine.groups import EVERYONE, Grouping, bins
from evalspec.metrics.engine.passes import run
from evalspec.metrics.engine.scored_rows import View
from evalspec.metrics.engine.sorted_scores import DistinctScores
from evalspec.metrics.fit import Estimand
from evalspec.metrics.formulas.score_order import by_probability
from evalspec.metrics.intervals.refitting import factor_of
from evalspec.metrics.intervals.single import Estimates
from evalspec.metrics.measurer import Measurer
from evalspec.rounding import spaced
from evalspec.runs import distinct
from evalspec.tasks.scored import ScoredModel


def reliability(model: ScoredModel, rate: Estimand, count: int) -> tuple[Floats, Estimates, Floats]:
    """Each bin's mean stated probability, observed `rate` and rows.

    Ties and weights can leave a bin with too few rows, and then it joins its neighbour.
    """
    sample, predictor, least = model.sample, model.predictor, model.curve_rows
    setting, label, factor = sample.setting, rate.label, factor_of(model.measurer, predictor)
    ranking = sample.ranking(by_probability(sample, label), predictor, label, EVERYONE)
    edges = distinct(run(ranking.quantiles(np.arange(1, count)[:, None] / count)))

    def binned(edges: Floats) -> tuple[Grouping, Estimates]:
        def bin_of(block: Block) -> Codes:
            return bins(View(block, setting).class_rows(predictor).claim[0], edges, closed_left=False)

        grouping = Grouping(len(edges) + 1, bin_of)
        return grouping, Measurer(sample, factor).estimates([replace(rate, grouping=grouping)], model.confidence)[0]

    grouping, observed = binned(edges)
    sizes = sample.census(grouping).totals[ROWS]
    if least > 1 and ((sizes > 0) & (sizes < least)).any():
        edges = edges[spaced(sizes.cumsum()[:-1].tolist(), float(sizes.sum()), least)]
        grouping, observed = binned(edges)

    def claimed(cells: DistinctScores) -> Floats:
        ends = len(cells.score) - cells.score[::-1].searchsorted(np.append(-np.inf, edges), "right")
        stated = cells.score * cells.mass
        return np.array([stated[start:stop].sum() for stop, start in pairwise([*ends, 0])])

    stated, (rows, mass) = run(ranking.add(claimed)), sample.census(grouping).totals[[ROWS, MASS]]
    filled = np.flatnonzero(rows)
    return stated[filled] / mass[filled], observed.at(filled), rows[filled]
