"""Excel workbooks, through openpyxl."""

import io
import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from evalspec.data.faults import listed, quoted
from evalspec.data.formats import sheets
from evalspec.data.formats.source import UNREADABLE, Loaded, Piece, Raw, Undeclared, Unreadable
from evalspec.data.formats.typed import as_text, from_values
from evalspec.data.names import Header, folded
from evalspec.diagnostics import did_you_mean
from evalspec.language.spec import Reading
from evalspec.progress import stage

_BYTES_A_CELL = 6  # of the zipped file, roughly
_ROWS_A_STEP = 1000


class Workbook:
    lines_above = 0  # its one piece numbers rows as the sheet does
    carried_bytes = 0

    def __init__(self, path: Path, reading: Reading, names: Collection[str]) -> None:
        self._path, self._decimal = path, reading.decimal
        self._content = path.read_bytes()
        with _failing_plainly():
            self._book = _load(self._content, stored_results=True)
            found = []
            for sheet in _sheets(self._book, reading.sheet):
                top = [_texts(row) for row in islice(_rows(sheet), sheets.LINES_SEARCHED)]
                if header := sheets.header_among(top, names):
                    found.append((header[1], sheet.title, header[0], top[header[0]]))
        if not found:
            raise Unreadable("the sheet is empty" if reading.sheet else "the workbook is empty")
        most, self.sheet, above, cells = max(found, key=lambda choice: choice[0])
        rivals = [title for held, title, *_ in found if held == most]
        if most and len(rivals) > 1:
            hint = f"choose one in the data block, such as `sheet {quoted(rivals[0])}`"
            raise Undeclared(f"the columns are on several sheets: {listed(rivals)}", hint, Reading(sheet=rivals[0]))
        self._first_row = above + 2
        self.header = Header(cells)
        self.estimated_rows = len(self._content) // (_BYTES_A_CELL * len(cells))
        self._loaded: dict[tuple[int, ...], Loaded] = {}

    def pieces(self, positions: Sequence[int], careful: bool) -> Iterator[Piece]:
        if (key := tuple(positions)) not in self._loaded:
            self._loaded[key] = self._read(positions)
        yield self._loaded[key]

    def _read(self, positions: Sequence[int]) -> Loaded:
        columns: list[list[Any]] = [[] for _ in positions]
        numbers: list[int] = []
        head: list[Any] = []
        tail: deque[Any] = deque(maxlen=sheets.EDGE_ROWS)
        valueless: dict[int, list[int]] = {}  # cells that exist and hold nothing: formatting, or a formula
        with (
            _failing_plainly(),
            stage(f"Reading {self._path.name}", self.estimated_rows // _ROWS_A_STEP) as advance,
        ):
            for number, row in enumerate(_rows(self._book[self.sheet], self._first_row), self._first_row):
                cells = [row[position] if position < len(row) else None for position in positions]
                if empty := [position for position, cell in zip(positions, cells, strict=True) if _is_valueless(cell)]:
                    valueless[number] = empty
                if all(cell.value is None or not str(cell.value).strip() for cell in row):
                    continue
                for column, cell in zip(columns, cells, strict=True):
                    column.append(cell and (f"{UNREADABLE}{cell.value}" if cell.data_type == "e" else cell.value))
                numbers.append(number)
                tail.append(row)
                if len(head) < sheets.EDGE_ROWS:
                    head.append(row)
                if not number % _ROWS_A_STEP:
                    advance()
        if valueless:
            self._check_formulas(valueless)
        width = len(self.header.names)
        edges = ([[*_texts(row), *[""] * width][:width] for row in edge] for edge in (head, tail))
        odd = sheets.odd_rows(next(edges), next(edges), len(numbers), positions)
        return Loaded(Raw(len(numbers), [from_values(column, self._decimal) for column in columns], odd), numbers)

    def _check_formulas(self, valueless: dict[int, list[int]]) -> None:
        with _failing_plainly():
            book = _load(self._content, stored_results=False)
            rows = enumerate(islice(_rows(book[self.sheet]), max(valueless)), 1)
            formulas = [(n, at) for n, row in rows for at in valueless.get(n, ()) if row[at].data_type == "f"]
        if formulas:
            number, position = formulas[0]
            message = f"column {quoted(self.header.names[position])} holds a formula with no stored result"
            hint = "open the workbook in a spreadsheet program and save it, which stores the results"
            raise Unreadable(message, hint, number, len({number for number, _ in formulas}))


def _sheets(book: Any, wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if found := [sheet for sheet in book.worksheets if folded(sheet.title) == folded(wanted)]:
        return found
    hint = did_you_mean(wanted, book.sheetnames) or f"its sheets are {listed(book.sheetnames)}"
    raise Unreadable(f"the workbook has no sheet {quoted(wanted)}", hint)


def _rows(sheet: Any, first: int = 1) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state a size that would cut the table short
    rows: Iterator[Any] = sheet.iter_rows(min_row=first)
    return rows


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if cell.value is None else as_text(cell.value) for cell in row]


def _is_valueless(cell: Any) -> bool:
    return cell is not None and cell.value is None and cell.data_type == "n" and hasattr(cell, "row")


def _load(content: bytes, *, stored_results: bool) -> Any:
    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=stored_results, keep_links=False)


@contextmanager
def _failing_plainly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        try:
            yield
        except (Unreadable, MemoryError):
            raise
        except Exception as error:  # a damaged workbook can fail in the zip, the XML or any of openpyxl's classes
            hint = "save it again as .xlsx, without a password"
            raise Unreadable(f"the file is not an .xlsx workbook, or is damaged: {error}", hint) from None
