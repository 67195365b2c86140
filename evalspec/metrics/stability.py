"""The population stability index: how far each group's distribution has moved from a reference group's."""

from collections.abc import Callable

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.messages import translatable
from evalspec.metrics.confusion import ROWS, Cells
from evalspec.metrics.declaration import Metric
from evalspec.metrics.groups import Grouping, bins, totals_by
from evalspec.metrics.of_scores import SIDDIQI
from evalspec.metrics.passes import run
from evalspec.metrics.ranking import Ranking
from evalspec.metrics.rows import View
from evalspec.metrics.sample import Sample
from evalspec.metrics.sorting import Detail, Scored
from evalspec.runs import tally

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
    sample: Sample, grouping: Grouping, references: Codes, labels: Callable[[View], Codes], width: int
) -> Floats:
    """`references` has each group's reference. `labels` are codes below `width`; -1, for missing, is a bin too.

    A bin that only one side has gets half a row on the other.
    """
    size, width = grouping.size, width + 1

    def filled_bins(view: View) -> Cells:
        return tally(view.codes(grouping).astype(np.intp) * width + labels(view) + 1, size * width, [view.mass])

    blocks = run(sample.ask(filled_bins))
    masses = np.concatenate([mass for _, [mass] in blocks])
    keys, [mass] = tally(np.concatenate([keys for keys, _ in blocks]), size * width, [masses])
    group, label = np.divmod(keys, width)
    half_row = 0.5 / sample.census(grouping).totals[ROWS].clip(1)
    now = mass / np.bincount(group, mass)[group]

    wanted = references[group] * width + label
    found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    is_shared = keys[found] == wanted
    before = np.where(is_shared, now[found], half_row[references[group]])
    filled = totals_by(group, (now - before) * np.log(now / before), size)

    # The terms of the bins that a group lacks, multiplied out: its reference's bins, less those that they share.
    count, shares, logs, products = (
        totals_by(group, own, size)[references] - totals_by(group[is_shared], own[found[is_shared]], size)
        for own in (np.ones(len(now)), now, np.log(now), now * np.log(now))
    )
    lacking = (count * half_row - shares) * np.log(half_row) - half_row * logs + products
    return np.asarray(filled + np.where(count > 0, lacking.clip(0), 0))


def psi_of_numbers(sample: Sample, grouping: Grouping, references: Codes, numbers: Callable[[View], Floats]) -> Floats:
    """Over the reference's deciles, closed on the right; a value that is several of them has a bin of its own.

    NaN is missing.
    """
    sources, own_reference = np.unique(references, return_inverse=True)
    places = np.full(grouping.size, -1, np.min_scalar_type(-len(sources) - 1))
    places[sources] = np.arange(len(sources))

    def known(view: View) -> Scored:
        values, place = numbers(view), places.take(view.codes(grouping))
        kept = np.flatnonzero((place >= 0) & ~np.isnan(values))
        return Scored(
            place[kept], values[kept], np.ones(len(kept), bool), None if view.mass is None else view.mass[kept]
        )

    edges = np.zeros((0, len(sources)))
    if rows := sum(run(sample.ask(lambda view: len(known(view).score)))):
        ranking = Ranking(sample, known, len(sources), rows, Detail.SCORES)
        deciles = run(ranking.quantiles(np.arange(1, 10)[:, None] / 10))
        is_repeat = deciles[1:] == deciles[:-1]
        just_below = np.where(is_repeat, np.nextafter(deciles[1:], -np.inf), np.nan)
        edges = np.concatenate([deciles, just_below[is_repeat.any(axis=1)]])

    def labels(view: View) -> Codes:
        values = numbers(view)
        own = own_reference.take(view.codes(grouping)) if len(sources) > 1 else 0
        return bins(values, (edge[own] for edge in edges), closed_left=False) - np.isnan(values).view(np.int8)

    return psi_of_labels(sample, grouping, references, labels, len(edges) + 1)
