"""Narrows the many types that files and tables have to the few that `Raw` allows."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa

from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.formats.source import UNREADABLE
from evalspec.data.labels import spell_number

_EXACT = 2**53


def plain(column: Array) -> Array:
    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return from_values(column.to_pylist())
        return plain(column.storage)
    if types.is_dictionary(kind):
        values = plain(column.dictionary)
        if not types.is_string(values.type) or values.null_count or len(values) > len(column):
            return arrow.call("take", values, column.indices)
        return pa.DictionaryArray.from_arrays(arrow.cast(column.indices, pa.int32()), values, safe=False)
    if types.is_integer(kind):
        return column if kind == pa.uint64() else arrow.cast(column, pa.int64())
    if types.is_floating(kind):
        return arrow.cast(column, pa.float32()) if kind == pa.float16() else column
    if types.is_boolean(kind):
        return column
    if types.is_timestamp(kind):
        return arrow.call("local_timestamp", column) if kind.tz else column
    if types.is_date(kind):
        return arrow.cast(column, pa.timestamp("ms"))
    try:
        if types.is_decimal(kind):  # 0.50 is one number with 0.5; by way of text, so that long keys keep their digits
            column = arrow.cast(column, pa.string())
            return arrow.replaced(column, r"^(-?[0-9]+\.[0-9]+?)0+$", r"\1")
        if not types.is_nested(kind):
            return arrow.cast(column, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    unreadable = arrow.from_texts([f"{UNREADABLE}a value of type {kind}"])
    return arrow.take(unreadable, arrow.to_mask(arrow.call("is_valid", column)).astype(np.int8) - 1)


def from_values(values: Sequence[Any], decimal: str | None = None) -> Array:
    """A column of Python values: typed if they agree, else as a text file would hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return arrow.from_texts(values)
    valid = np.array([value is not None for value in values], bool)
    if kinds <= {int, float} and all(type(value) is not int or abs(value) <= _EXACT for value in values):
        return arrow.from_numpy(np.array(values, np.float64), valid)
    if kinds == {datetime} and not any(value and value.tzinfo for value in values):
        return arrow.from_numpy(np.array(values, "datetime64[us]").view(np.int64), valid).view(pa.timestamp("us"))
    return arrow.from_texts([None if value is None else as_text(value, decimal) for value in values])


def as_text(value: Any, decimal: str | None = None) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float):
        return spell_number(float(value)).replace(".", decimal or ".")
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None)).removesuffix(" 00:00:00")
    if isinstance(value, list | dict | tuple | set | np.ndarray):
        return f"{UNREADABLE}a list or an object"
    return value.isoformat() if isinstance(value, date | time) else str(value)
