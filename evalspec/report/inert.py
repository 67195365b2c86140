"""Keeps users' text from acting on a terminal or on a CI runner that reads the log."""

import re

# Control characters, line separators, the marks that reorder text, and what UTF-8 or XML cannot hold.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# GitHub Actions obeys `::name::` at the start of a line and `##[name]` anywhere; Azure Pipelines, `##vso[`.
_COMMAND = re.compile(r"^\s*:(?=:)|##(?=(?i:vso)?\[)")


def visible(text: str) -> str:
    r"""The text on one line, with each character that would act spelled out.

    >>> print(visible("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def inert_line(line: str) -> str:
    r"""A whole line of a log, safe to print.

    >>> print(inert_line("  ::error::a ##[group]b"))
      :\:error::a ##\[group]b
    """
    return _COMMAND.sub(r"\g<0>\\", visible(line))


def inert(text: str) -> str:
    return "\n".join(map(inert_line, text.split("\n")))
