"""Excel workbooks, through openpyxl."""

import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from evalspec.data.faults import listed, quoted
from evalspec.data.files.header import Header, folded
from evalspec.data.formats import sheets
from evalspec.data.formats.source import UNREADABLE, Clue, DataSource, Loaded, Piece, RawRows, Undeclared, Unreadable
from evalspec.data.formats.typed import as_text, from_values
from evalspec.data.formats.workbook_cells import Book
from evalspec.diagnostics import did_you_mean
from evalspec.language.spec import Reading
from evalspec.progress import stage

_BYTES_A_CELL = 6  # of the zipped file, roughly
_ROWS_A_STEP = 1000
_PLACEHOLDERS = (None, 0, time(0), timedelta(0))  # 0 in a date's format is a time


class Workbook(DataSource):
    has_formats = True

    def __init__(self, path: Path, reading: Reading, names: Collection[str]) -> None:
        self._path, self._decimal = path, reading.decimal
        self._content = path.read_bytes()
        with _failing_plainly():
            self._book = Book(self._content, stored_results=True)
            found = []
            for sheet in _sheets(self._book.wb, reading.sheet):
                top = [self._texts(row) for _, row in islice(_rows(sheet), sheets.LINES_SEARCHED)]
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
        named: dict[int, Clue] = {}
        tail: deque[Any] = deque(maxlen=sheets.EDGE_ROWS)
        valueless: dict[int, list[int]] = {}  # cells that exist and hold nothing: formatting, or a formula
        percentages: list[list[int]] = [[] for _ in positions]  # the rows of each column that are formatted so
        with _failing_plainly(), stage(f"Reading {self._path.name}", self.estimated_rows // _ROWS_A_STEP) as advance:
            for number, row in _rows(self._book.wb[self.sheet], self._first_row):
                cells = [row[position] if position < len(row) else None for position in positions]
                if empty := [position for position, cell in zip(positions, cells, strict=True) if _is_valueless(cell)]:
                    valueless[number] = empty
                if all(cell.value is None or not str(cell.value).strip() for cell in row):
                    continue
                for column, cell, in_percent in zip(columns, cells, percentages, strict=True):
                    column.append(cell and self._book.value(cell))
                    if cell and cell.data_type == "n" and cell.value and self._book.shown(cell) == "percent":
                        in_percent.append(len(numbers))
                if total := sheets.total_in([cell.value if isinstance(cell.value, str) else "" for cell in row]):
                    named[len(numbers)] = total
                numbers.append(number)
                tail.append(row)
                if len(head) < sheets.EDGE_ROWS:
                    head.append(row)
                if not number % _ROWS_A_STEP:
                    advance()
        self._check_formulas(positions, valueless, numbers, columns)
        for position, column, in_percent in zip(positions, columns, percentages, strict=True):
            if in_percent:
                self.in_percent |= {position}
                _sign_if_mixed(column, in_percent, self._decimal)
        width = len(self.header.names)
        edges = ([[*self._texts(row), *[""] * width][:width] for row in edge] for edge in (head, tail))
        clues = sheets.clues_in(next(edges), next(edges), len(numbers), positions, named)
        return Loaded(RawRows(len(numbers), [from_values(column, self._decimal) for column in columns], clues), numbers)

    def _texts(self, row: Sequence[Any]) -> list[str]:
        return ["" if cell.value is None else as_text(self._book.value(cell)).removeprefix(UNREADABLE) for cell in row]

    def _check_formulas(
        self, positions: Sequence[int], valueless: dict[int, list[int]], numbers: list[int], columns: list[list[Any]]
    ) -> None:
        """A program that cannot calculate stores no result, or stores 0 for all and asks for them to be worked out."""
        with _failing_plainly():
            awaits = self._book.awaits_calculation()
            if not (valueless or awaits) or not self._book.may_have_formulas():
                return
            rows = _rows(Book(self._content, stored_results=False).wb[self.sheet], self._first_row)
            formulas = [(n, at) for n, row in rows for at in positions if at < len(row) and row[at].data_type == "f"]
        stored = {at: dict(zip(numbers, column, strict=True)) for at, column in zip(positions, columns, strict=True)}
        calculated = {at for n, at in formulas if stored[at].get(n) not in _PLACEHOLDERS}
        idle = [(n, at) for n, at in formulas if at in valueless.get(n, ()) or (awaits and at not in calculated)]
        if idle:
            number, position = idle[0]
            message = f"column {quoted(self.header.names[position])} holds a formula that was never calculated"
            hint = "open the workbook in a spreadsheet program, recalculate all of it, and save it"
            raise Unreadable(message, hint, number, len({number for number, _ in idle}))


def _sheets(book: Any, wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if found := [sheet for sheet in book.worksheets if folded(sheet.title) == folded(wanted)]:
        return found
    hint = did_you_mean(wanted, book.sheetnames) or f"its sheets are {listed(book.sheetnames)}"
    raise Unreadable(f"the workbook has no sheet {quoted(wanted)}", hint)


def _rows(sheet: Any, first: int = 1) -> Iterator[tuple[int, Any]]:
    """Each row from `first` on, with its number in the sheet."""
    sheet.reset_dimensions()  # some programs state a size that would cut the table short
    return enumerate(sheet.iter_rows(min_row=first), first)


def _sign_if_mixed(column: list[Any], in_percent: list[int], decimal: str | None) -> None:
    """Beside a plain 12, write 15% as a text file would, so that the two are not taken to be on one scale."""
    others = (column[row] for row in set(range(len(column))).difference(in_percent))
    if any(type(value) in (int, float) and abs(value) > 1 for value in others):
        for row in in_percent:
            column[row] = as_text(Decimal(repr(column[row])) * 100).replace(".", decimal or ".") + "%"


def _is_valueless(cell: Any) -> bool:
    return cell is not None and cell.value is None and cell.data_type == "n" and hasattr(cell, "row")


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
