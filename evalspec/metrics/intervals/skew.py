"""Critical values for each side of an interval, where the influence values are skewed.

A sample from a long tail usually lacks the tail's far end, and then understates its value, its variance and its skew
all at once. So these corrections are larger than a Cornish-Fisher expansion's. Their constants come from simulation:
after changing one, run `benchmarks.coverage`, with and without `--hard`.

`skew` is the skewness of the estimate itself, Σu³ / (Σu²)^1.5. It nears ±1 as one row comes to carry the value.
"""

import numpy as np

from evalspec.arrays import Floats

_FIRST_ORDER = 2 / 3  # the Cornish-Fisher term, (2z² + 1) / 6z, near 95%
_SECOND_ORDER = 3.5
_POSITIVE_LONG, _POSITIVE_SHORT = 4.7, 1.5
_FURTHEST = 2.5  # times the normal quantile: beyond this, an end on the log scale would be too far off to be of use


def for_long_tail(critical: Floats, normal: float, skew: Floats, *, first_order: bool) -> Floats:
    """For the upper end of an unbounded metric; for the lower end, negate `skew`.

    >>> for_long_tail(np.full(4, 2.0), 2.0, np.array([-0.5, 0.1, 0.4, 0.9]), first_order=False).round(2)
    array([2.  , 2.07, 3.12, 5.  ])
    """
    skew = np.maximum(skew, 0)
    stretched = critical * (1 + first_order * _FIRST_ORDER * skew + _SECOND_ORDER * skew**2)
    return np.maximum(critical, np.minimum(stretched, _FURTHEST * normal))


def for_positive_mean(critical: Floats, normal: float, skew: Floats, relative_error: Floats) -> Floats:
    """For the upper end of a positive mean on the log scale.

    The rows that skew it also lower t's degrees of freedom, so the normal quantile is stretched, and t is only a floor.
    Skew counts for less where the mean is known closely.

    >>> for_positive_mean(np.full(3, 2.1), 2.0, np.array([0.1, 0.4, 0.4]), np.array([0.1, 0.1, 0.2])).round(2)
    array([2.1 , 2.75, 3.5 ])
    """
    skew = np.maximum(skew, 0)
    stretch = 1 + _POSITIVE_LONG * skew * np.minimum(skew, 2 * relative_error)
    return np.maximum(critical, normal * np.minimum(stretch, _FURTHEST))


def for_short_tail(critical: Floats, skew: Floats, relative_error: Floats) -> Floats:
    """For the lower end of a positive mean on the log scale, which a long upper tail brings nearer.

    Rare errors of one size have a skew equal to their relative error, and the log scale suits them as it is.
    """
    return critical * (1 - _POSITIVE_SHORT * np.maximum(skew - relative_error, 0) * (1 - skew))


def beyond_binomial(critical: Floats, skew: Floats, share: Floats, size: Floats) -> tuple[Floats, Floats]:
    """For the two ends of Wilson's interval, which allows for a proportion's own skew and no more."""
    excess = skew - (1 - 2 * share) / np.sqrt(size * share * (1 - share))
    return critical * (1 + np.clip(-excess, 0, 1)), critical * (1 + np.clip(excess, 0, 1))
