"""Widens a learner's interval where its value swings with the rows that it learns from."""

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.metrics.declaration import Metric
from evalspec.metrics.intervals.distributions import normal_quantile
from evalspec.metrics.intervals.single import Estimates

_WILD = 1.5  # times the interval's own reach
_FLIP = 1 / 3  # of a bounded metric's range


@np.errstate(all="ignore")
def with_instability(metric: Metric, found: Estimates, halves: Floats, level: float) -> Estimates:
    """`halves` are the values, by half and group, of models that learned from a random half and scored the other.

    A mean over a random half varies about the sample's as much as the sample's does about the population's. So what
    the halves vary beyond the interval is added to it.
    """
    value, normal, is_known = found.value, normal_quantile(level), np.isfinite(halves)
    known = is_known.sum(axis=0)
    mean = np.sum(halves, axis=0, where=is_known) / known
    reach = normal * np.sqrt(np.sum((halves - mean) ** 2, axis=0, where=is_known) / (known - 1))
    half_width = (found.upper - found.lower) / 2
    is_unstable = reach > half_width
    excess = np.sqrt(reach - half_width) * np.sqrt(reach + half_width)
    lower = np.where(is_unstable, value - np.hypot(value - found.lower, excess), found.lower)
    upper = np.where(is_unstable, value + np.hypot(found.upper - value, excess), found.upper)

    # A model that flips between classes has two values and no bell curve, so the halves' own range is held too.
    ordered, outside = np.sort(halves, axis=0), (known * (1 - level) / 2).astype(np.intp)
    least, most = np.take_along_axis(ordered, np.array([outside, known - 1 - outside]), axis=0)
    # A small swing is no flip: the worst half of a good learner shows only that half the rows teach it less.
    span = 0 if metric.highest is None or metric.lowest is None else metric.highest - metric.lowest
    flips = (reach > _WILD * half_width) & (most - least > _FLIP * span)
    lower, upper = np.where(flips, [np.fmin(lower, least), np.fmax(upper, most)], [lower, upper])

    # Half the rows should do no better than all. If they do, the folds were unlucky, or biased as leave-one-out is.
    if metric.better == "higher":
        upper = np.where(mean + reach > upper, mean + reach, upper)
    elif metric.better == "lower":
        lower = np.where(mean - reach < lower, mean - reach, lower)

    added = (upper - lower) / 2 - half_width
    lower, upper = np.clip([lower, upper], metric.lowest, np.inf if metric.highest is None else metric.highest)
    return replace(found, lower=lower, upper=upper, standard_error=found.standard_error + added / normal)
