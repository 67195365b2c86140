"""Intervals of a distance, which noise can only lengthen: the true values under which the measured one is likely."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.metrics.intervals.single import Estimates

_HALVINGS = 44


def standard_score(value: Floats, mean: Floats, variance: Floats, third: Floats) -> Floats:
    """How far a positive, skewed quantity is above its median, on the power scale that takes its skew away.

    `third` is its third cumulant. For a chi-squared variable this is Wilson and Hilferty's cube root.

    >>> round(float(standard_score(np.array(19.02), np.array(9.0), np.array(18.0), np.array(72.0))), 2)
    1.96
    """
    power, relative = np.clip(1 - mean * third / (3 * variance**2), 0.2, 1), variance / mean**2
    return np.asarray(((value / mean) ** power - 1 + relative * power * (1 - power) / 2) / (power * np.sqrt(relative)))


def crossing(score: Callable[[Floats], Floats], target: Floats, low: Floats, high: Floats) -> Floats:
    """Where a falling function passes a target, by bisection. Exactly `low` if it is never above."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_above = score(middle) > target
        low, high = np.where(is_above, middle, low), np.where(is_above, high, middle)
    return low


def with_ends(found: Estimates, lower: Floats, upper: Floats) -> Estimates:
    """Other ends, where there is an interval at all. They hold the value, however biased, and are not negative."""
    has_interval = np.isfinite(found.standard_error) & np.isfinite(lower) & np.isfinite(upper)
    fields = np.clip(lower, 0, found.value), np.maximum(upper, found.value), found.standard_error
    lower, upper, error = np.where(has_interval, fields, np.nan)
    return replace(found, lower=lower, upper=upper, standard_error=error)
