"""pandas' periods and intervals as pandas prints them. It stores a month as a count from 1970."""

import json
import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from evalspec.data import arrow
from evalspec.data.arrow import Array

_WEEK_ENDS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NUMPY_UNITS = {"M": "M", "D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns", "Y": "Y"}
_BEFORE_PANDAS_2_2 = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def periods(ordinals: Array, metadata: bytes) -> Array:
    unit, _, anchor = re.sub("^[0-9]+", "", json.loads(metadata)["freq"]).partition("-")
    return arrow.mapped(ordinals, partial(_period, _BEFORE_PANDAS_2_2.get(unit, unit), anchor))


def intervals(bounds: Array, metadata: bytes, spell: Callable[[Array], Array]) -> Array:
    closed = json.loads(metadata)["closed"]
    left, right = (
        arrow.mapped(side, repr) if pa.types.is_floating(side.type) else spell(side) for side in bounds.flatten()
    )
    opening = arrow.scalar("[" if closed in ("left", "both") else "(")
    closing = arrow.scalar("]" if closed in ("right", "both") else ")")
    return arrow.joined("", opening, left, arrow.scalar(", "), right, closing)


def _period(unit: str, anchor: str, ordinal: int) -> str:
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        last = _day(7 * ordinal - 4 + _WEEK_ENDS.index(anchor))
        return f"{last - timedelta(6)}/{last}"
    if unit == "B":  # business days
        weeks, weekday = divmod(ordinal + 3, 5)
        return str(_day(7 * weeks + weekday - 3))
    numpy_unit: Any = _NUMPY_UNITS[unit]
    return str(np.datetime64(ordinal, numpy_unit)).replace("T", " ") + (":00" if unit == "h" else "")


def _day(since_1970: int) -> date:
    return date(1970, 1, 1) + timedelta(since_1970)
