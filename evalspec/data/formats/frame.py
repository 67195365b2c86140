"""A pandas, Polars or Arrow table that the caller has in memory."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.files.header import Header
from evalspec.data.formats.source import DataSource, Loaded, Piece, RawRows, Unreadable, piece_rows
from evalspec.data.formats.typed import categories_of, from_values, plain


class Frame(DataSource):
    def __init__(self, frame: Any) -> None:
        frames = (kind for kind in type(frame).__mro__ if kind.__name__ == "DataFrame")
        libraries = {kind.__module__.partition(".")[0] for kind in frames} & {"pandas", "polars"}
        self._library = min(libraries, default="arrow")
        if self._library == "pandas":
            named = [name for name in frame.index.names if name is not None and name not in frame.columns]
            frame = frame.reset_index(named) if named else frame
        elif self._library == "arrow" and not isinstance(frame, pa.Table):  # PyArrow 22 can crash exporting its own
            try:
                frame = pa.RecordBatchReader.from_stream(frame).read_all()
            except (TypeError, pa.ArrowException):
                hint = "give a pandas or Polars DataFrame, or an Arrow table"
                raise Unreadable(f"a {type(frame).__name__} is not a table", hint) from None
        self._frame = frame
        self.header = Header(map(str, frame.column_names if self._library == "arrow" else frame.columns))
        self.estimated_rows = len(frame)
        self.categories: dict[int, Array] = {}

    def pieces(self, positions: Sequence[int], careful: bool) -> Iterator[Piece]:
        columns = [self._column(position) for position in positions]
        metadata = [self._frame.field(each).metadata if self._library == "arrow" else None for each in positions]
        for position, column in zip(positions, columns, strict=True):
            if column.num_chunks and (categories := categories_of(column.chunk(0))) is not None:
                self.categories[position] = categories
        step = piece_rows(len(columns))
        for start in range(0, max(self.estimated_rows, 1), step):
            rows = min(step, self.estimated_rows - start)
            # Copies, because a slice would be sent to a worker or the disk with all that it was cut from.
            cut = [pa.concat_arrays(column.slice(start, rows).chunks or [pa.nulls(0)]) for column in columns]
            yield Loaded(RawRows(rows, list(map(plain, cut, metadata))), range(1, rows + 1))

    def _column(self, position: int) -> Array:
        if self._library == "arrow":
            return self._frame.column(position)
        if self._library == "polars":
            column = _from_polars(self._frame.to_series(position))
        else:
            column = _from_pandas(self._frame.iloc[:, position])
        return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _from_polars(series: Any) -> Array:
    if str(series.dtype) in ("Object", "Int128", "UInt128"):  # Arrow has no such types
        return from_values(series.to_list())
    return series.to_arrow()


def _from_pandas(series: Any) -> Array:
    with suppress(pa.ArrowException, OverflowError, TypeError):
        column = pa.array(series, from_pandas=True)
        if series.dtype != object or pa.types.is_string(column.type):
            return column
        # Arrow would bend objects to fit the first: a time to its day, one zone to another, True to 1.0.
        if len({(type(value), getattr(value, "tzinfo", None)) for value in series.dropna()}) < 2:
            return column
    missing = series.isna().tolist()
    return from_values([None if absent else value for value, absent in zip(series.array, missing, strict=True)])


def fingerprint(columns: dict[str, Array]) -> tuple[str, int]:
    """The SHA-256 and the size of some columns' names and values, however a library laid them out in memory."""
    digest, size = hashlib.sha256(), 0
    for name, column in sorted(columns.items()):
        values = arrow.decode(pc.drop_null(column))
        if pa.types.is_timestamp(values.type):
            values = pc.cast(values, pa.timestamp("us", values.type.tz), safe=False)
        parts: Sequence[Any]
        if pa.types.is_string(values.type):
            parts = arrow.text_buffers(values)
        elif pa.types.is_boolean(values.type):
            parts = [arrow.to_mask(values)]
        else:
            parts = [arrow.to_numpy(values, f"u{values.type.byte_width}", 0)]
        digest.update(repr((name, str(values.type), len(column))).encode())
        digest.update(np.packbits(arrow.present(column)).data)
        for part in parts:
            digest.update(part.data)
            size += part.nbytes
    return digest.hexdigest(), size
