"""PSI with its interval. Two samples of one distribution have a PSI above 0, and the interval allows for that."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.arrays import Codes, Floats, Mask
from evalspec.metrics.builtin.psi import Binning, Shares, bin_keys, psi_terms, shares_of
from evalspec.metrics.engine.groups import Grouping, totals_by
from evalspec.metrics.engine.passes import Job
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import View
from evalspec.metrics.fit import Estimand, Fit
from evalspec.metrics.intervals.distributions import student_quantile
from evalspec.metrics.intervals.inversion import crossing, standard_score, with_ends
from evalspec.metrics.intervals.single import Estimates, Spread
from evalspec.runs import tally

# Bins are taken together by their rows on both sides: exactly while those are few, then within a tenth.
_BIN_ROWS = np.array([*range(1, 16), *(round(16 * 2 ** (step / 4)) for step in range(160))], np.float64)
_DENSE = 16  # from this many rows expected on the smaller side, a bin's term is as good as chi-squared
_MOST_ROWS = 48  # that the smaller side can then be taken to have


class Psi(Struct, frozen=True, eq=False):
    """PSI's `compute`. `references` has each group's reference, and a reference is its own."""

    binning: Binning
    references: Codes
    has_reference: Mask

    def __call__(self, sample: ScoredSample, estimand: Estimand) -> Job[Fit]:
        grouping, binning, references = estimand.grouping, self.binning, self.references
        shares = yield from shares_of(sample, grouping, binning, references)
        value = np.where(self.has_reference, shares.psi(), np.nan)
        slopes = np.log(shares.now / shares.before) + 1 - shares.before / shares.now
        slopes -= shares.total(shares.now * slopes)[shares.group]
        per_bin = slopes / shares.mass[shares.group]

        def corrected(found: Estimates, spread: Spread, level: float) -> Job[Estimates]:
            sizes = yield from _effective_sizes(sample, grouping, binning, shares, spread)
            own, independent = found.standard_error**2, shares.total(shares.now * slopes**2) / sizes
            # Weights and clusters are taken to matter as much, in this direction, in the reference as in the slice.
            effect = np.where((own > 0) & (independent > 0), own / independent, 1)
            variance = own + effect * _reference_variance(shares) / sizes[references]
            variance[np.isnan(own[references])] = np.nan  # the reference is one row or cluster
            dof = np.minimum(found.dof, found.dof[references])
            chance = _by_chance(shares, sizes)
            uneven = 8 * (chance.unit * np.maximum(effect - 1, 0)) ** 2  # one direction may be noisier than the rest
            chance = chance._replace(variance=chance.variance + uneven)
            lower, upper = _ends(value, variance, chance, student_quantile(level, dof))
            is_reference = references == np.arange(grouping.size)
            lower, upper, error = np.where(is_reference, value, [lower, upper, np.sqrt(variance)])
            return with_ends(replace(found, standard_error=error, dof=dof), lower, upper)

        def influence() -> Callable[[View], Floats]:
            """Of the slice's own rows. Their correlation with another estimand's stands for the reference's too."""
            lookup = shares.lookup(per_bin)
            return lambda view: lookup(bin_keys(view, grouping, binning))

        moments = np.array([shares.total(shares.sums[power] * per_bin**power) for power in (2, 3, 4)])
        return Fit(
            value=value,
            influence=influence,
            moments=None if sample.clustered else moments,
            bounds=(0.0, value + 1),  # any will do, since the ends are replaced
            corrected=corrected,
        )


def _effective_sizes(
    sample: ScoredSample, grouping: Grouping, binning: Binning, shares: Shares, spread: Spread
) -> Job[Floats]:
    """How many independent, equally heavy rows would give each group's bins the same noise on average."""
    width, size, share_of = shares.width, grouping.size, shares.lookup(shares.now)

    def of_clusters(view: View) -> Floats:
        assert view.block.cluster is not None
        cluster, keys = view.block.cluster.astype(np.intp), bin_keys(view, grouping, binning)
        clusters = int(cluster.max()) + 1
        in_bin, [within] = tally(keys * clusters + cluster, size * width * clusters, [view.mass])
        in_group, [whole] = tally(keys // width * clusters + cluster, size * clusters, [view.mass])
        by_bin = totals_by(in_bin // clusters // width, within**2.0 / share_of(in_bin // clusters), size)
        return np.array([by_bin, totals_by(in_group // clusters, whole**2.0, size)])

    if sample.clustered:
        by_bin, squares = (yield from sample.add(of_clusters)) * (spread.units / (spread.units - 1))
    else:
        by_bin, squares = shares.total(shares.sums[2] / shares.now), shares.total(shares.sums[2])
    free_bins = shares.total(np.ones(len(shares.now))) - 1
    noise = np.where(free_bins > 0, (by_bin - squares) / free_bins, squares) / shares.mass**2
    return np.asarray(np.fmax(1 / np.maximum(noise, 1 / shares.rows), 1))


def _reference_variance(shares: Shares) -> Floats:
    """The variance, over the reference's rows, of the PSI's slope by the share of their bin."""
    now, before, half_row = shares.now, shares.before, shares.half_row
    slopes, held = np.log(before / now) + 1 - now / before, before * shares.is_shared
    # In a bin that the slice lacks, the slope is taken as ln(share) − ln(half a row), and multiplied out.
    share, logs, squares = (shares.lacking(now * np.log(now) ** power) for power in range(3))
    offset = -np.log(half_row)
    mean = shares.total(held * slopes) + logs + offset * share
    mean_square = shares.total(held * slopes**2) + squares + 2 * offset * logs + offset**2 * share
    return np.asarray(np.maximum(mean_square - mean**2, 0))


class _Chance(NamedTuple):
    """The PSI of two samples of one distribution."""

    mean: Floats
    variance: Floats
    unit: Floats  # 1/n + 1/m: with well-filled bins, the PSI is this times chi-squared


def _by_chance(shares: Shares, sizes: Floats) -> _Chance:
    """Were each bin's rows dealt at random to the two sides, in proportion to their sizes."""
    references, groups = shares.references, len(sizes)
    rows = shares.now * sizes[shares.group]
    alone, pooled = (
        np.sqrt(_BIN_ROWS[1:] * _BIN_ROWS[:-1]).searchsorted(own)
        for own in (rows, rows + rows[shares.twin] * shares.is_shared)
    )
    kinds = int(pooled.max()) + 1

    def counted(kind: Codes, amounts: Floats | None = None) -> Floats:
        return totals_by(shares.group * kinds + kind, amounts, groups * kinds).reshape(groups, kinds)

    bins = counted(pooled) + counted(alone)[references] - counted(alone[shares.twin], shares.is_shared * 1.0)
    group, kind = np.nonzero(bins)
    sides = np.array([group, references[group]])
    sides = np.where(sizes[sides[0]] <= sizes[sides[1]], sides, sides[::-1])
    mean, variance = _term_moments(_BIN_ROWS[kind], sizes[sides], shares.half_row[sides])
    free = 1 - 1 / bins.sum(axis=1).clip(2)  # the sides' totals are fixed
    mean, variance = (free * totals_by(group, bins[group, kind] * own, groups) for own in (mean, variance))
    return _Chance(mean, variance, 1 / sizes + 1 / sizes[references])


def _term_moments(rows: Floats, sizes: Floats, half_rows: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the term of a bin of so many rows. The smaller side comes first."""
    small, large = sizes
    chance = small / (small + large)
    mean = (1 / small + 1 / large) * (1 + (0.5 / (chance * (1 - chance)) - 1) / rows)
    variance = 2 * mean**2
    sparse = np.flatnonzero(rows * chance < _DENSE)
    rows, chance, sizes, half_rows = rows[sparse], chance[sparse], sizes[:, sparse], half_rows[:, sparse]
    probability, sums = (1 - chance) ** rows, np.zeros((2, len(sparse)))
    for taken in range(_MOST_ROWS):  # the binomial distribution, term by term
        counts = np.array([0 * rows + taken, rows - taken])
        term = psi_terms(*np.where(counts > 0, counts / sizes, half_rows))
        sums += probability * [term, term**2]
        probability *= (rows - taken) / (taken + 1) * chance / (1 - chance)
    mean[sparse], variance[sparse] = sums[0], sums[1] - sums[0] ** 2
    return mean, variance


def _ends(value: Floats, variance: Floats, chance: _Chance, critical: Floats) -> tuple[Floats, Floats]:
    """The measured PSI is taken as a noncentral chi-squared variable: chance, plus the true PSI with its own noise."""
    scale = np.fmax(np.where(value > 0, variance / (4 * value), chance.unit), chance.unit / 2)
    scale *= 1 + np.minimum(chance.mean, 0.3)  # slopes understate the noise of thin bins; set by simulation
    mean, at_zero = np.maximum(chance.mean, chance.unit / 2), np.maximum(chance.variance, chance.unit**2)

    def score(true: Floats, measured: Floats, bias: Floats) -> Floats:
        third = 24 * scale**2 * true + 2 * at_zero**2 / mean
        return standard_score(measured, true + bias, 4 * scale * true + at_zero, third)

    most = 8 * (value + mean + critical * np.sqrt(at_zero) + 2 * scale * critical**2)
    # A true shift thins some bins, so that chance may add more.
    lower = crossing(lambda true: score(true, value, mean * (1 + np.minimum(true, 1) * 0.7)), critical, 0 * most, most)
    # Samples that agree better than chance allows are lucky, and prove no more than ordinary agreement would.
    return lower, crossing(lambda true: score(true, np.maximum(value, mean), mean), -critical, 0 * most, most)
