"""JSON Lines: an object on each line. Arrow reads a piece whose types are steady, and `json` any other."""

import codecs
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
from msgspec import Struct

from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.files.header import Header, folded
from evalspec.data.formats import source
from evalspec.data.formats.source import DataSource, Piece, RawRows, Unreadable
from evalspec.data.formats.text import ENCODING_HINT, Lines, TextFile, count_lines, line_end
from evalspec.data.formats.typed import EXACT, from_values
from evalspec.language.spec import Reading

_HEAD = 2**16
_SAMPLED = 200  # objects, for the types
_SAMPLED_BYTES = 2**20


class JsonLines(DataSource):
    def __init__(self, path: Path, reading: Reading) -> None:
        self._text = TextFile(path, reading.encoding)
        self._decimal = reading.decimal
        head = self._text.head(_HEAD)
        self._start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        self._keys = list(dict.fromkeys(key for _, row in _objects(head[self._start :]) for key in row))
        if not self._keys:
            raise Unreadable("the file is empty")
        self.header = Header(self._keys)
        size = self._text.estimated_size
        self.estimated_rows = size * count_lines(head) // len(head)
        self.carried_bytes = 0 if self._text.plain else size

    def look_further(self) -> None:
        """Find the keys that the first objects lack."""
        keys, lines = dict.fromkeys(self._keys), 0
        for stretch in self._text.stretches(self._start, source.PIECE_BYTES, None):
            text = stretch.content()
            try:
                keys |= dict.fromkeys(_parse(text, None).column_names)
            except pa.ArrowException:
                keys |= {key: None for _, row in _objects(text, lines) for key in row}
            lines += count_lines(text)
        self._keys = list(keys)
        self.header = Header(self._keys)

    def pieces(self, positions: Sequence[int], careful: bool) -> Iterator[Piece]:
        keys = tuple(self._keys[position] for position in positions)
        for stretch in self._text.stretches(self._start, source.PIECE_BYTES, None):
            yield JsonPiece(stretch, keys, self._decimal)


class JsonPiece(Struct, frozen=True):
    stretch: Lines
    keys: tuple[str, ...]
    decimal: str | None

    def read(self) -> RawRows:
        text = self.stretch.content()
        with suppress(pa.ArrowException):
            if columns := self._read_steady(text):
                return RawRows(len(columns[0]), columns)
        values: dict[str, list[Any]] = {key: [] for key in self.keys}
        rows = 0
        for _, row in _objects(text):
            rows += 1
            for key, column in values.items():
                column.append(row[key] if key in row else self._respelled(row, key))
        return RawRows(rows, [from_values(values[key], self.decimal) for key in self.keys])

    def line_of(self, row: int) -> int:
        return next(islice(_filled_lines(self.stretch.content()), row, None))[0]

    def lines(self) -> int:
        return count_lines(self.stretch.content())

    def _read_steady(self, text: bytes) -> list[Array]:
        """Read with the types that the first objects have; give nothing if that could change a value."""
        sample = [row for _, row in islice(_objects(text[: line_end(text, _SAMPLED_BYTES)]), _SAMPLED)]
        fields = []
        for key in self.keys:
            kinds = {type(row[key]) for row in sample if row.get(key) is not None}
            kind = pa.float64() if float in kinds else pa.int64() if int in kinds else pa.string()
            fields.append((key, pa.bool_() if bool in kinds else kind))
        table = _parse(text, pa.schema(fields))
        table.validate(full=True)  # Arrow does not check the UTF-8 of JSON
        if len(table) != count_lines(text) and len(table) != sum(1 for _ in _filled_lines(text)):
            return []
        columns = [arrow.whole(table.column(key)) for key in self.keys]
        for key, column in zip(self.keys, columns, strict=True):
            spelled = json.dumps(key).encode()
            if column.null_count and text.lower().count(spelled.lower()) > text.count(spelled):
                return []  # some objects have the key in another letter case
            if column.type == pa.float64() and np.any(np.abs(arrow.to_numpy(column, np.float64, 0)) >= EXACT):
                return []  # it may be a whole number that has lost digits
        return columns

    def _respelled(self, row: dict[str, Any], key: str) -> Any:
        """The value under the same key in another letter case."""
        return next((row[other] for other in row if folded(other) == folded(key) and other not in self.keys), None)


def _parse(text: bytes, schema: Any) -> Any:
    return pyarrow.json.read_json(
        pa.BufferReader(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(
            explicit_schema=schema, unexpected_field_behavior="infer" if schema is None else "ignore"
        ),
    )


def _filled_lines(text: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip())


def _objects(text: bytes, lines_above: int = 0) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in _filled_lines(text):
        number += lines_above
        try:
            row = json.loads(line.decode())
        except UnicodeError:
            raise Unreadable("the file is not UTF-8 text", ENCODING_HINT, number) from None
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            hint = 'JSON Lines has one whole object on each line, such as {"truth": 1, "score": 0.8}, and no array'
            raise Unreadable("this line is not a JSON object", hint, number)
        yield number, row
