"""The population stability index: how far each group's distribution has moved from a reference group's."""

from collections.abc import Callable

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.messages import translatable
from evalspec.metrics.confusion import ROWS, Cells, collapse
from evalspec.metrics.declaration import Metric
from evalspec.metrics.groups import Grouping, bins
from evalspec.metrics.of_scores import SIDDIQI
from evalspec.metrics.passes import run
from evalspec.metrics.ranking import Ranking
from evalspec.metrics.rows import View
from evalspec.metrics.sample import Sample
from evalspec.metrics.sorting import Detail, Scored

METRICS = (
    Metric(
        name="psi",
        title=translatable("Population stability index"),
        meaning=translatable(
            "How far a distribution has moved from the reference's. "
            "By custom, under 0.1 is stable and over 0.25 is not."
        ),
        formula="sum((share − reference share) × ln(share / reference share))",
        source=SIDDIQI,
        needs={"binary": "labels", "multiclass": "labels", "regression": "numbers"},
        needs_truth=False,
        argument="column",
        compute=None,
        highest=None,
        better="lower",
        interval=None,
    ),
)


def psi_of_labels(
    sample: Sample, grouping: Grouping, reference: int, labels: Callable[[View], Codes], width: int
) -> Floats:
    """`labels` are codes below `width`; -1, for missing, is a bin of its own."""

    extent = grouping.size * (width + 1)

    def filled_bins(view: View) -> Cells:
        return collapse(view.codes(grouping).astype(np.intp) * (width + 1) + labels(view) + 1, [view.mass], extent)

    blocks = run(sample.ask(filled_bins))
    masses = np.concatenate([mass for _, [mass] in blocks])
    keys, [mass] = collapse(np.concatenate([keys for keys, _ in blocks]), [masses], extent)
    group, label = np.divmod(keys, width + 1)
    half_row = 0.5 / sample.census(grouping).totals[ROWS].clip(1)
    shares = mass / np.bincount(group, mass)[group]
    ends = np.searchsorted(group, np.arange(grouping.size + 1))

    def distribution(index: int) -> Floats:
        whole = np.zeros(width + 1)
        whole[label[ends[index] : ends[index + 1]]] = shares[ends[index] : ends[index + 1]]
        return whole

    def psi(index: int) -> float:
        found = distribution(index)
        used = (found > 0) | (expected > 0)  # a bin that both lack says nothing
        now = np.where(found > 0, found, half_row[index])[used]
        before = np.where(expected > 0, expected, half_row[reference])[used]
        return float(np.sum((now - before) * np.log(now / before)))

    expected = distribution(reference)
    return np.array([psi(index) for index in range(grouping.size)])


def psi_of_numbers(sample: Sample, grouping: Grouping, reference: int, numbers: Callable[[View], Floats]) -> Floats:
    """Over the reference's deciles, closed on the right; a value that is several of them has a bin of its own.

    NaN is missing.
    """

    def known(view: View) -> Scored:
        values = numbers(view)
        kept = np.flatnonzero((view.codes(grouping) == reference) & ~np.isnan(values))
        mass = None if view.mass is None else view.mass[kept]
        return Scored(np.zeros(len(kept), np.int8), values[kept], np.ones(len(kept), bool), mass)

    rows = sum(run(sample.ask(lambda view: len(known(view).score))))
    edges = np.zeros(0)
    if rows:
        deciles = run(Ranking(sample, known, 1, rows, Detail.SCORES).quantiles(np.arange(1, 10)[:, None] / 10))
        edges, times = np.unique(deciles, return_counts=True)
        edges = np.union1d(edges, np.nextafter(edges[times > 1], -np.inf))

    def labels(view: View) -> Codes:
        values = numbers(view)
        return bins(values, edges, closed_left=False) - np.isnan(values).view(np.int8)

    return psi_of_labels(sample, grouping, reference, labels, len(edges) + 1)
