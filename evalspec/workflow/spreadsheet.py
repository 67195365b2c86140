"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

_SIGNS = tuple("=+-@＝＋－＠")  # they start a formula, even after blanks
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_NEED_QUOTES = (";", "\t", "\r", "::")  # some spreadsheets start a new cell at the first three; CI obeys the last


def to_csv(columns: Mapping[str, Sequence[str]]) -> str:
    """The columns, under their names. A cell that would be run as a formula gets a leading apostrophe.

    >>> print(to_csv({"x": ["=1+1", "-5"]}), end="")
    x
    '=1+1
    -5
    """
    everything = ["".join([name, *cells]) for name, cells in columns.items()]
    is_safe_bare = not any(mark in column for column in everything for mark in _NEED_QUOTES)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if is_safe_bare else csv.QUOTE_ALL)
    writer.writerow(map(_as_text, columns))
    guarded = (
        map(_as_text, cells) if any(sign in column for sign in _SIGNS) else cells
        for cells, column in zip(columns.values(), everything, strict=True)
    )
    writer.writerows(zip(*guarded, strict=True))
    return text.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(_SIGNS) and not _NUMBER.fullmatch(cell.strip()) else cell
