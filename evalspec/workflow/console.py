"""Everything that the commands print goes through here."""

import os
import sys
from collections.abc import Sequence
from typing import TextIO

from evalspec.diagnostics import Diagnostic, Place
from evalspec.report.text.annotations import Level, annotation, in_github_actions
from evalspec.report.text.escape import inert, inert_line


def say(*lines: str) -> None:
    """Print an answer on standard output."""
    show("\n".join(map(inert_line, lines)))


def show(text: str) -> None:
    """Print text that is already inert, and may have colours of ours."""
    _write(sys.stdout, f"{text}\n")


def note(text: str) -> None:
    """Print an aside on standard error."""
    _write(sys.stderr, f"{inert(text)}\n")


def emit(content: str) -> None:
    """Print a file's content: exactly, in UTF-8, unless a terminal is to show it."""
    if sys.stdout and sys.stdout.isatty():
        say(*content.splitlines())
    else:
        _write(sys.stdout, content, "utf-8")


def report_errors(diagnostics: Sequence[Diagnostic]) -> None:
    note("\n\n".join(map(str, diagnostics)))
    for each in diagnostics:
        annotate("error", "evalspec", "\n".join(filter(None, [each.message, each.hint])), each.place)


def annotate(level: Level, title: str, message: str, place: Place | None) -> None:
    """Mark a line of a file, when running in GitHub Actions. The runner reads both streams."""
    if in_github_actions():
        _write(sys.stderr, f"{annotation(level, inert(title), inert(message), place)}\n")


def wants_colour() -> bool:
    has_ansi = os.environ.get("TERM", "dumb") != "dumb" or "WT_SESSION" in os.environ
    return bool(sys.stdout and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and has_ansi)


def _write(stream: TextIO | None, text: str, encoding: str | None = None) -> None:
    if stream is None:  # the process was started with it closed
        return
    try:
        stream.buffer.write(text.encode(encoding or stream.encoding, "backslashreplace"))
        stream.buffer.flush()
    except OSError as error:
        # What is left in the buffer must go somewhere, or Python complains as it exits.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):  # `| head` must not change the verdict
            raise
