"""Writes CSV in which text stays text when a spreadsheet opens it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalspec.arrays import Codes, Floats
from evalspec.blocks.memory import MemoryEngine
from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.values.numbers import WITH_COMMA, numbers_of
from evalspec.language.labels import NUMBER
from evalspec.language.spec import Reading

_BLANKS = r"[\pZ\pC]*"
_FORMULA = rf"^{_BLANKS}[=+\-@＝＋－＠]"
_NUMBER = rf"{_BLANKS}(?:{NUMBER}|{WITH_COMMA})%?{_BLANKS}"
_UNSAFE_BARE = (b";", b"\t", b"\r", b"::")  # some spreadsheets start a new cell at the first three; CI obeys the last
_CELLS_AT_ONCE = 2**20


def to_csv(columns: Mapping[str, Array]) -> bytes:
    """Columns of text under their names, in UTF-8. A cell that would be run as a formula gets a leading apostrophe.

    >>> to_csv({"x": arrow.from_texts(["=1+1", "-5"]), "y": arrow.from_texts([None, "a,b"])})
    b'x,y\\n\\'=1+1,\\n-5,"a,b"\\n'
    """
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    batches = [batch.columns for batch in table.to_batches(_CELLS_AT_ONCE // len(columns) + 1)]
    pieces = MemoryEngine().blocks([[arrow.from_texts([name]) for name in columns], *batches])
    quotes_all = any(pieces.collect(lambda piece: any(_has_any(cells, _UNSAFE_BARE) for cells in piece)))
    return b"".join(pieces.collect(lambda piece: _lines([_written(cells, quotes_all) for cells in piece])))


def label_cells(codes: Codes, labels: Sequence[str]) -> Array:
    return arrow.take(arrow.from_texts(labels), codes)


def number_cells(values: Floats) -> Array:
    distinct, codes = np.unique(values, return_inverse=True)
    return label_cells(codes, list(map(repr, distinct.tolist())))


def _written(cells: Array, quotes_all: bool) -> Array:
    cells = pc.coalesce(cells, arrow.scalar(""))
    _, words = numbers_of(cells, Reading(decimal="."))  # most columns have none, and this is the quickest way to see it
    if words is not None and (formulas := words & arrow.contains(cells, _FORMULA)).any():
        formulas &= ~arrow.matches(cells, _NUMBER)
        cells = pc.if_else(arrow.from_numpy(formulas), arrow.joined("", arrow.scalar("'"), cells), cells)
    if not (quotes_all or _has_any(cells, (b",", b'"', b"\n"))):
        return cells
    quoted = arrow.joined("", arrow.scalar('"'), pc.replace_substring_regex(cells, '"', '""'), arrow.scalar('"'))
    if quotes_all:
        return quoted
    return pc.if_else(arrow.from_numpy(arrow.contains(cells, '[,"\n]')), quoted, cells)


def _lines(columns: Sequence[Array]) -> bytes:
    return arrow.text_buffers(arrow.joined("", arrow.joined(",", *columns), arrow.scalar("\n")))[1].tobytes()


def _has_any(cells: Array, marks: Sequence[bytes]) -> bool:
    content = arrow.text_buffers(cells)[1].tobytes()
    return any(mark in content for mark in marks)
