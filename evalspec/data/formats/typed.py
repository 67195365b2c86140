"""Narrows the many types that files and tables have to the few that `Raw` allows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.formats import pandas_types
from evalspec.data.formats.narrow_floats import as_printed
from evalspec.data.formats.source import UNREADABLE
from evalspec.data.values.labels import spell_number, spell_times, spelled
from evalspec.language.spec import Reading

EXACT = 2**53  # a float64 holds every whole number up to this


def plain(column: Array, metadata: Mapping[bytes, bytes] | None = None) -> Array:
    """`metadata` is that of the column's field, which names its extension type if nobody has registered that."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, ValueError, LookupError, OverflowError):
        if (narrowed := _narrowed(column, metadata or {})) is not None:
            return narrowed
    unreadable = arrow.from_texts([f"{UNREADABLE}a value of type {column.type}"])
    return arrow.take(unreadable, arrow.to_mask(arrow.call("is_valid", column)).astype(np.int8) - 1)


def categories_of(column: Array) -> Array | None:
    """The labels of an ordered category, in their order."""
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        return spelled(plain(column.dictionary), Reading())
    return None


def _narrowed(column: Array, metadata: Mapping[bytes, bytes]) -> Array | None:
    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        options = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else b""
        return _extension(kind.extension_name, column.storage, options)
    if types.is_dictionary(kind):
        values = plain(column.dictionary, metadata)
        if not types.is_string(values.type) or values.null_count or len(values) > len(column):
            return arrow.call("take", values, column.indices)
        return pa.DictionaryArray.from_arrays(arrow.cast(column.indices, pa.int32()), values, safe=False)
    if name := metadata.get(b"ARROW:extension:name"):
        return _extension(name.decode(), column, metadata.get(b"ARROW:extension:metadata", b""))
    if types.is_run_end_encoded(kind):
        return plain(arrow.call("run_end_decode", column))
    if types.is_integer(kind):
        return column if kind == pa.uint64() else arrow.cast(column, pa.int64())
    if types.is_floating(kind):
        return column if kind == pa.float64() else as_printed(column)
    if types.is_boolean(kind):
        return column
    if types.is_decimal(kind):
        return _decimals(column)
    if types.is_temporal(kind) and not types.is_interval(kind):
        return _temporal(column)
    return None if types.is_nested(kind) else arrow.cast(column, pa.string())


def _extension(name: str, storage: Array, options: bytes) -> Array:
    match name:
        case "pandas.period":
            return pandas_types.periods(storage, options)
        case "pandas.interval":
            return pandas_types.intervals(storage, options, lambda side: spelled(plain(side), Reading()))
        case "arrow.uuid":
            return arrow.mapped(storage, lambda value: str(UUID(bytes=value)))
        case "arrow.bool8":
            return arrow.cast(storage, pa.bool_())
    return plain(storage)


def _decimals(column: Array) -> Array:
    """As text, so that long keys keep their digits, and without the zeros that only fill up the scale."""
    texts = arrow.cast(column, pa.string())
    if np.any(arrow.text_buffers(texts)[1] == ord("E")):  # Arrow writes zero as 0E-9
        texts = arrow.replaced(texts, "^0E.*", "0.0")
        if np.any(arrow.text_buffers(texts)[1] == ord("E")):
            texts = arrow.mapped(texts, lambda text: f"{Decimal(text):f}")
    return arrow.replaced(texts, r"^(-?[0-9]+\.[0-9]+?)0+$", r"\1")


def _temporal(column: Array) -> Array:
    kind = column.type
    if pa.types.is_date(kind):
        return arrow.cast(column, pa.timestamp("ms"))
    if pa.types.is_time(kind):
        return spell_times(column)
    if pa.types.is_duration(kind):  # its count is no number to use, since each program chooses another unit
        return arrow.mapped(column.view(pa.int64()), partial(_duration, arrow.TICKS[kind.unit]))
    if kind.tz:
        arrow.call("local_timestamp", column.slice(0, 1))  # fails if there is no such zone
    return column


def _duration(ticks_a_second: int, ticks: int) -> str:
    """
    >>> _duration(1000, 90_000_500), _duration(1, -61)
    ('25:00:00.500000', '-0:01:01')
    """
    seconds, nanoseconds = divmod(abs(ticks) * 10**9 // ticks_a_second, 10**9)
    fraction = f".{nanoseconds:09}".removesuffix("000") if nanoseconds else ""
    return f"{'-' * (ticks < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def from_values(values: Sequence[Any], decimal: str | None = None) -> Array:
    """A column of Python values: typed if they agree, else as a text file would hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return arrow.from_texts(values)
    valid = np.array([value is not None for value in values], bool)
    if kinds <= {int, float} and all(type(value) is not int or abs(value) <= EXACT for value in values):
        return arrow.from_numpy(np.array(values, np.float64), valid)
    if kinds == {datetime} and not any(value and value.tzinfo for value in values):
        return arrow.from_numpy(np.array(values, "datetime64[us]").view(np.int64), valid).view(pa.timestamp("us"))
    return arrow.from_texts([None if value is None else as_text(value, decimal) for value in values])


def as_text(value: Any, decimal: str | None = None) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return spell_number(float(str(value))).replace(".", decimal or ".")
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return _duration(10**6, value // timedelta(microseconds=1))
    if isinstance(value, list | dict | tuple | set | np.ndarray):
        return f"{UNREADABLE}a list or an object"
    return value.isoformat() if isinstance(value, date | time) else str(value)
