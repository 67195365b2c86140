"""Finds the record in an output of an earlier run."""

import html
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from evalspec.diagnostics import Diagnostic, EvalspecError, Place
from evalspec.record.json import from_json
from evalspec.record.types import Results
from evalspec.tasks.catalogue import TASKS

if TYPE_CHECKING:
    from pypdf import PdfReader

_EMBEDDED = re.compile(rb'<template id="record"[^>]*>([^<]*)</template>')


class Stored(Struct, frozen=True):
    kind: Literal["json", "html", "pdf"]
    content: bytes
    record: bytes  # the JSON, which a report embeds
    results: Results


def record_at(path: Path) -> Path:
    """The file itself, or the one in a folder of reports that holds the record."""
    if not path.is_dir():
        return path
    for name in ("results.json", "report.html", "report.pdf"):
        if (path / name).is_file():
            return path / name
    raise EvalspecError(Diagnostic("there is no results.json or report in this folder", Place(str(path))))


def open_stored(content: bytes, path: str) -> Stored:
    """Read a `results.json`, or the record inside an HTML or PDF report."""
    if content.startswith(b"%PDF-"):
        with reading_pdf(content, path) as reader:
            records = list(reader.attachments.get("results.json", []))
        return _of_report("pdf", content, records, path)
    if content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
        records = [html.unescape(text.decode(errors="replace")).encode() for text in _EMBEDDED.findall(content)]
        return _of_report("html", content, records, path)
    return Stored("json", content, content, _results(content, path))


@contextmanager
def reading_pdf(content: bytes, path: str) -> Iterator["PdfReader"]:
    """A PDF is parsed as it is used, so damage can show anywhere in the block."""
    import logging

    from pypdf import PdfReader

    log = logging.getLogger("pypdf")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield PdfReader(io.BytesIO(content))
    except Exception as error:  # damage raises KeyError, TypeError and others, besides pypdf's own
        raise EvalspecError(Diagnostic(f"this PDF cannot be read: {error}", Place(path))) from error
    finally:
        log.setLevel(level)


def _of_report(kind: Literal["html", "pdf"], content: bytes, records: list[bytes], path: str) -> Stored:
    if len(records) != 1:
        message = f"this file holds {len(records) or 'no'} evalspec record{'s' * bool(records)}; a report holds one"
        hint = "use a file that evalspec wrote: printing to PDF or converting a report loses its record"
        raise EvalspecError(Diagnostic(message, Place(path), hint))
    return Stored(kind, content, records[0], _results(records[0], path))


def _results(record: bytes, path: str) -> Results:
    results = from_json(record, path)
    if results.task not in TASKS:
        message = f'this record is of the task "{results.task}", which this version of evalspec does not know'
        raise EvalspecError(Diagnostic(message, Place(path), "upgrade evalspec"))
    return results
