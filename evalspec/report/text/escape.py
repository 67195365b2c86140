"""Keeps users' text from acting on a terminal or on a CI runner that reads the log."""

import re

from evalspec.diagnostics import printable

# GitHub Actions obeys `::name::` at the start of a line and `##[name]` anywhere; Azure Pipelines, `##vso[`.
_COMMAND = re.compile(r"^\s*:(?=:)|##(?=(?i:vso)?\[)")


def inert_line(line: str) -> str:
    r"""A whole line of a log, safe to print.

    >>> print(inert_line("  ::error::a ##[group]b\x1b[2J"))
      :\:error::a ##\[group]b\x1b[2J
    """
    return _COMMAND.sub(r"\g<0>\\", printable(line))


def inert(text: str) -> str:
    return "\n".join(map(inert_line, text.split("\n")))
