"""What a workbook's cells stand for, where openpyxl leaves that to its caller."""

import io
import re
from typing import Any, Literal
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.datetime import from_excel

from evalspec.data.formats.source import UNREADABLE

Shown = Literal["plain", "percent", "date", "duration"]

# The built-in number formats that only East Asian and Thai editions have (ECMA-376, 18.8.30).
_LOCAL_FORMATS: dict[int, Shown] = dict.fromkeys((*range(27, 37), *range(50, 59), *range(71, 82)), "date")
_LOCAL_FORMATS |= {67: "percent", 68: "percent", 79: "duration"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general', re.IGNORECASE)
_LOCAL_DATE_CODES = re.compile("[วดปชนทbeg]", re.IGNORECASE)  # the Thai letters; Buddhist and era years

# What XML cannot hold is written as _x000D_, and an underscore that would begin such an escape as _x005F_. Any other is
# left alone: programs that escape nothing write names such as tile_x0512_y0256.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_FORMULA = re.compile(rb"[<:]f[\s/>]")
_RECALCULATE = re.compile(rb"""fullCalcOnLoad\s*=\s*["'](1|true)""")
_BYTES_AT_ONCE = 2**20


class Book:
    """`wb` is the workbook, with either the formulas or their stored results."""

    def __init__(self, content: bytes, *, stored_results: bool) -> None:
        file = _with_escapes_kept(io.BytesIO(content))
        self.wb = load_workbook(file, read_only=True, data_only=stored_results, keep_links=False)
        self._archive = ZipFile(io.BytesIO(content))
        self._shown: dict[int, Shown] = {}

    def awaits_calculation(self) -> bool:
        """Whether its writer asks for every formula to be worked out on opening."""
        # openpyxl's own `calculation` says yes wherever the file does not say no.
        return _holds(self._archive, "workbook", _RECALCULATE)

    def may_have_formulas(self) -> bool:
        """A quick look, which saves parsing the sheet twice."""
        return _holds(self._archive, "", _FORMULA)

    def value(self, cell: Any) -> Any:
        value = cell.value
        if cell.data_type == "e":
            return f"{UNREADABLE}{value}"
        if isinstance(value, str):
            return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x" in value else value
        if value is None or cell.data_type != "n" or (shown := self.shown(cell)) in ("plain", "percent"):
            return value
        try:
            return from_excel(value, self.wb.epoch, timedelta=shown == "duration")
        except (OverflowError, ValueError):
            return f"{UNREADABLE}#VALUE!"  # as openpyxl has it for the formats that it knows

    def shown(self, cell: Any) -> Shown:
        """How a cell that openpyxl takes for a number is formatted."""
        if not cell.has_style:
            return "plain"
        try:
            number = cell.style_array.numFmtId
            if number not in self._shown:
                self._shown[number] = _LOCAL_FORMATS.get(number) or _shown_by(cell.number_format)
        except IndexError:  # the workbook lacks that style
            return "plain"
        return self._shown[number]


def _holds(archive: ZipFile, name: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the pattern is in any XML part whose path contains `name`."""
    for path in archive.namelist():
        if name in path.lower() and path.lower().endswith(".xml"):
            with archive.open(path) as part:
                text = b""
                while more := part.read(_BYTES_AT_ONCE):
                    if pattern.search(text := text[-32:] + more):
                        return True
    return False


def _with_escapes_kept(file: io.BytesIO) -> io.BytesIO:
    """openpyxl drops x005F_ from shared strings, and an escaped escape then looks real. It gets a spare one to drop."""
    if not _holds(archive := ZipFile(file), "strings", re.compile(b"x005F_")):
        return file
    with ZipFile(file := io.BytesIO(), "w") as copy:
        for path in archive.namelist():
            part = archive.read(path)
            copy.writestr(path, part.replace(b"x005F_", b"xx005F_005F_") if "strings" in path.lower() else part)
    return file


def _shown_by(number_format: str) -> Shown:
    """
    >>> [_shown_by(each) for each in ("0.0%", '0" %"', "ว ดดดด ปปปป", "[ช]:นน", "#,##0 บาท", "General")]
    ['percent', 'plain', 'date', 'duration', 'plain', 'plain']
    """
    codes = _LITERALS.sub("", number_format).partition(";")[0]
    if "%" in codes:
        return "percent"
    if re.search(r"\[(ช+|น+|ท+)\]", number_format):
        return "duration"
    has_digits = re.search("[0#?]", re.sub(r"ท\.0+", "", codes))
    return "date" if _LOCAL_DATE_CODES.search(codes) and not has_digits and "บาท" not in codes else "plain"
