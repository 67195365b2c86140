"""The summary that `evalspec run` prints."""

import unicodedata
from collections.abc import Sequence

from evalspec.record import Results
from evalspec.report import brief
from evalspec.report.inert import inert_line, visible

_BOLD = "1"
_VERDICT_STYLES = {"pass": "1;32", "fail": "1;31", "inconclusive": "1;33", "none": _BOLD}


def render_terminal(results: Results, *, colour: bool = False) -> str:
    """The verdict comes last, where the eye rests when the command ends."""
    lines = [(results.title, _BOLD), (brief.scope(results), "")]
    for section in brief.sections(results):
        lines.append(("", ""))
        if section.title:
            lines.append((section.title, _BOLD))
        lines += [(f"  {line}", "") for line in (*aligned(section.table), *section.lines)]
    verdict = f"Verdict: {results.verdict.upper()} ({brief.verdict_detail(results)})"
    lines += [("", ""), (verdict, _VERDICT_STYLES[results.verdict])]
    return "\n".join(
        f"\x1b[{style}m{inert_line(text)}\x1b[0m" if colour and style else inert_line(text) for text, style in lines
    )


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """The rows, with their cells padded into columns."""
    rows = [[visible(cell) for cell in row] for row in table]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    """Cells of a terminal: Thai vowel marks take none, and Chinese characters two."""
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
