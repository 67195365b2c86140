"""Stated probabilities against what came true, in bins of equal weight."""

from itertools import pairwise

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.blocks.block import Block
from evalspec.metrics.confusion import MASS, ROWS
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import EVERYONE, Grouping, bins
from evalspec.metrics.intervals import Estimates
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.order import by_probability
from evalspec.metrics.passes import run
from evalspec.metrics.ranking import Cells
from evalspec.metrics.rows import Predictor, View
from evalspec.metrics.sample import Sample
from evalspec.rounding import spaced
from evalspec.runs import distinct


def reliability(
    sample: Sample, model: Predictor, count: int, level: float, least: int = 1, variance_factor: float = 1.0
) -> tuple[Floats, Estimates, Floats]:
    """Each bin's mean stated probability, observed rate and rows. With several classes, of the likeliest one.

    Ties and weights can leave a bin with under `least` rows, and then it joins its neighbour.
    """
    setting, label = sample.setting, sample.setting.positive
    ranking = sample.ranking(by_probability(sample, label), model, label, EVERYONE)
    edges = distinct(run(ranking.quantiles(np.arange(1, count)[:, None] / count)))

    def binned(edges: Floats) -> tuple[Grouping, Estimates]:
        def bin_of(block: Block) -> Codes:
            return bins(View(block, setting).rows(model).claim[0], edges, closed_left=False)

        grouping = Grouping(len(edges) + 1, bin_of)
        # In multiclass the claim is about the likeliest class, whatever the model's own labels are.
        likeliest = Predictor(model.name, is_probability=True, likeliest=True)
        part = Part("accuracy", likeliest, grouping) if label is None else Part("prevalence", None, grouping, label)
        return grouping, Measurer(sample, variance_factor).estimates([part], level)[0]

    grouping, observed = binned(edges)
    sizes = sample.census(grouping).totals[ROWS]
    if least > 1 and ((sizes > 0) & (sizes < least)).any():
        edges = edges[spaced(sizes.cumsum()[:-1].tolist(), float(sizes.sum()), least)]
        grouping, observed = binned(edges)

    def claimed(cells: Cells) -> Floats:
        ends = len(cells.score) - cells.score[::-1].searchsorted(np.append(-np.inf, edges), "right")
        stated = cells.score * cells.mass
        return np.array([stated[start:stop].sum() for stop, start in pairwise([*ends, 0])])

    stated, (rows, mass) = run(ranking.add(claimed)), sample.census(grouping).totals[[ROWS, MASS]]
    filled = np.flatnonzero(rows)
    return stated[filled] / mass[filled], observed.at(filled), rows[filled]
