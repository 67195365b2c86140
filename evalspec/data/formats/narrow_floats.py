"""A float32 or float16 as the decimal that it prints as: 0.7, where widening it would give 0.699999988."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalspec.arrays import Floats
from evalspec.data import arrow
from evalspec.data.arrow import Array

_AT_ONCE = 2**14  # values, so that the work stays in the cache
_FRACTION_BITS = 23
_NEAR_A_TIE = 0.499999

# By a float32's stored exponent: the most decimal places whose last is still coarser than the float's own steps.
_PLACES = np.ceil((150 - np.arange(256)) * np.log10(2)).astype(int) - 1
# Their powers of ten, where those and the next are exact in a float64; elsewhere NaN.
_SCALES = np.array([float(10**places) if 0 <= places < 22 else np.nan for places in _PLACES.tolist()])


def as_printed(column: Array) -> Array:
    """The float64 of each value's shortest decimal."""
    if column.type == pa.float16():
        distinct, codes = np.unique(arrow.to_numpy(column, np.uint16, 0), return_inverse=True)
        wide = np.array([float(np.format_float_scientific(value)) for value in distinct.view(np.float16)])[codes]
    else:
        narrow = arrow.to_numpy(column, np.float32, 0)
        wide = np.empty(len(narrow))
        for start in range(0, len(narrow), _AT_ONCE):
            wide[start : start + _AT_ONCE] = _by_rounding(narrow[start : start + _AT_ONCE])
        if len(rest := np.flatnonzero(np.isnan(wide))):
            printed = pc.cast(arrow.from_numpy(narrow[rest]), pa.string())
            wide[rest] = arrow.to_numpy(pc.cast(printed, pa.float64()), np.float64, np.nan)
    return arrow.from_numpy(wide, arrow.present(column) if column.null_count else None)


def _by_rounding(narrow: NDArray[Any]) -> Floats:
    """Several times as fast as printing. NaN where it cannot tell: the very large, the very small, and ties.

    At most one decimal with `_PLACES` places rounds to a given float32. If there is none, the nearest with one more
    place is the shortest.
    """
    scales = _SCALES.take((narrow.view(np.uint32) >> _FRACTION_BITS).astype(np.uint8))
    with np.errstate(invalid="ignore"):
        wide = narrow.astype(np.float64)
        coarse = np.rint(wide * scales) / scales
        scales *= 10
        wide *= scales
        digits = np.rint(wide)
        fine = digits / scales
        fine[(np.abs(wide - digits) > _NEAR_A_TIE) | (fine.astype(np.float32) != narrow)] = np.nan
        shortest: Floats = np.where(coarse.astype(np.float32) == narrow, coarse, fine)
        shortest[narrow == 0] = 0
    return shortest
