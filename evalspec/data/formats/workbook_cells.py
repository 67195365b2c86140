"""What a workbook's cells stand for, where openpyxl leaves that to its caller."""

import io
import re
from collections.abc import Iterator
from typing import Any, Literal

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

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
_BYTES_AT_ONCE = 2**20


class Book(ExcelReader):
    """`wb` is the workbook, with either the formulas or their stored results."""

    def __init__(self, content: bytes, *, stored_results: bool) -> None:
        super().__init__(io.BytesIO(content), read_only=True, data_only=stored_results, keep_links=False)
        self.read()
        self._shown: dict[int, Shown] = {}

    def read_strings(self) -> None:
        """As they are stored. openpyxl would make an escaped escape look like a real one."""
        manifest: Any = self.package
        if part := manifest.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as strings:
                self.shared_strings = list(_strings(strings))

    def awaits_calculation(self) -> bool:
        """Whether its writer asks for every formula to be worked out on opening."""
        # openpyxl's own `calculation` says yes wherever the file does not say no.
        options = fromstring(self.archive.read(self.parser.workbook_part_name)).find("{*}calcPr")
        return options is not None and options.get("fullCalcOnLoad") in ("1", "true")

    def may_have_formulas(self) -> bool:
        """A quick look, which saves parsing the sheet twice."""
        for _, relation in self.parser.find_sheets():
            if relation.target in self.valid_files:
                with self.archive.open(relation.target) as sheet:
                    text = b""
                    while more := sheet.read(_BYTES_AT_ONCE):
                        if _FORMULA.search(text := text[-2:] + more):
                            return True
        return False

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


def _strings(table: Any) -> Iterator[str]:
    for _, element in iterparse(table):
        if element.tag == f"{{{SHEET_MAIN_NS}}}si":
            text: Any = Text.from_tree(element)
            yield text.content
            element.clear()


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
