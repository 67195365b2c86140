"""The interval of a comparison of models whose unbounded errors mostly cancel, from its own influence values.

Each model's own interval then describes a tail that the comparison does not have, so MOVER would be far too wide.
"""

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.metrics.intervals.distributions import normal_quantile, student_quantile
from evalspec.metrics.intervals.single import Estimates, Spread
from evalspec.metrics.intervals.skew import for_long_tail

# Between each two numbers, MOVER's interval gives way to the comparison's own.
_LEFT = (0.1, 0.3)  # the share of the terms' variances that does not cancel
_UNITS = (10, 50)  # effective rows or clusters: a few cannot show how two models differ
# At these skews, what is left counts so many times on its long side, where the models' own tails still show.
_LONG_SIDE = (0.1, 0.3), (1, 6)


def share_of_own(left: Floats, units: Floats) -> Floats:
    """
    >>> share_of_own(np.array([0.0, 0.0, 0.2, 0.5]), np.array([10, 400, 400, 400])).round(2)
    array([0. , 1. , 0.5, 0. ])
    """
    return np.nan_to_num(np.interp(left, _LEFT, (1, 0)) * np.interp(units, _UNITS, (0, 1)))


def toward_own(found: Estimates, spread: Spread, left: Floats, level: float) -> Estimates:
    """Move MOVER's ends toward those that a mean with this spread would have."""
    error, skew = found.standard_error, spread.skew
    dof = spread.dof(error > 0)
    normal, critical = normal_quantile(level), student_quantile(level, dof)

    def moved(end: Floats, side: int) -> Floats:
        share = share_of_own(left * np.interp(side * skew, *_LONG_SIDE), spread.behind)
        own = found.value + side * error * for_long_tail(critical, normal, side * skew, first_order=True)
        return np.where(share > 0, share * own + (1 - share) * end, end)

    lower, upper = np.minimum(moved(found.lower, -1), found.value), np.maximum(moved(found.upper, 1), found.value)
    dof = np.where(share_of_own(left, spread.behind) > 0.5, dof, found.dof)
    return replace(found, lower=lower, upper=upper, dof=dof)
