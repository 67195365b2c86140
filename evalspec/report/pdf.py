"""The report as PDF/A-3, with its record and specs attached."""

import io
import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from evalspec.diagnostics import Diagnostic, EvalspecError
from evalspec.evaluation.records import to_json
from evalspec.record import Results
from evalspec.report.html import render_page
from evalspec.report.typesetting import decompose_sara_am, font_file

_NO_DATE = datetime(2000, 1, 1, tzinfo=UTC)  # where the format demands one; the clock must not change a byte
_MOST_CHARACTERS_NAMED = 8
_ONE_AT_A_TIME = threading.Lock()  # the environment and the logger belong to the whole process


class Pdf(Struct, frozen=True):
    content: bytes
    warnings: list[str]


class PangoMissing(EvalspecError):
    """The system library that lays out a PDF's text is not installed."""


def render_pdf(results: Results) -> Pdf:
    record = to_json(results)
    page = decompose_sara_am(render_page(results, "paper"))
    with _ONE_AT_A_TIME, _fixed_font_dates(), _missing_characters() as missing, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # WeasyPrint does not close its colour profile
        weasyprint = _import_weasyprint()
        document = weasyprint.HTML(string=page, url_fetcher=_font_fetcher(weasyprint))
        attachments = [
            weasyprint.Attachment(
                file_obj=io.BytesIO(content), name=name, relationship=role, created=_NO_DATE, modified=_NO_DATE
            )
            for name, (content, role) in _attachments(results, record).items()
        ]
        content = document.write_pdf(
            pdf_variant="pdf/a-3a", attachments=attachments, pdf_identifier=sha256(record).hexdigest()[:32].encode()
        )
    return Pdf(content, [_no_font_for(sorted(missing))] if missing else [])


def _attachments(results: Results, record: bytes) -> dict[str, tuple[bytes, str]]:
    """Each file's content and its relationship to the document, by a name that has no folder in it."""
    files = {"results.json": (record, "Data")}
    for number, spec in enumerate(results.provenance.specs, 1):
        name = PurePosixPath(spec.path).name
        while name in files:
            name = f"{number}-{name}"
        files[name] = (spec.text.encode(), "Source")
    return files


def _import_weasyprint() -> Any:
    try:
        with redirect_stdout(io.StringIO()):  # it prints a banner when it fails
            import weasyprint
    except OSError as error:
        message = "a PDF needs Pango: `apt install libpango-1.0-0 libpangoft2-1.0-0`, or `brew install pango`"
        raise PangoMissing(Diagnostic(message)) from error
    return weasyprint


def _font_fetcher(weasyprint: Any) -> Any:
    """The page can load the bundled faces, and nothing from any file or host."""

    class FontFetcher(weasyprint.URLFetcher):  # type: ignore[misc]
        def fetch(self, url: str, headers: object = None) -> Any:
            if not re.fullmatch(r"face:\w+-\d+", url):
                raise ValueError(f"a report loads nothing: {url}")
            return weasyprint.urls.URLFetcherResponse(url, font_file(url.removeprefix("face:")))

    return FontFetcher()


@contextmanager
def _fixed_font_dates() -> Iterator[None]:
    """fontTools stamps each font that it saves with the time, unless this variable gives one."""
    before = os.environ.get("SOURCE_DATE_EPOCH")
    os.environ["SOURCE_DATE_EPOCH"] = str(int(_NO_DATE.timestamp()))
    try:
        yield
    finally:
        if before is None:
            del os.environ["SOURCE_DATE_EPOCH"]
        else:
            os.environ["SOURCE_DATE_EPOCH"] = before


@contextmanager
def _missing_characters() -> Iterator[set[str]]:
    """Collect the characters that WeasyPrint draws as boxes, which it only logs, and keep the libraries quiet."""
    missing: set[str] = set()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if str(record.msg).startswith(".notdef glyph") and isinstance(record.args, tuple):
                missing.add(str(record.args[0]))

    loggers = [logging.getLogger(name) for name in ("weasyprint", "fontTools")]
    settings = [(logger.level, logger.propagate, logger.disabled) for logger in loggers]
    collector = Collector()
    for logger in loggers:
        logger.addHandler(collector)
        logger.setLevel(logging.WARNING)
        logger.propagate = logger.disabled = False
    try:
        yield missing
    finally:
        for logger, (level, propagate, disabled) in zip(loggers, settings, strict=True):
            logger.removeHandler(collector)
            logger.setLevel(level)
            logger.propagate, logger.disabled = propagate, disabled


def _no_font_for(characters: list[str]) -> str:
    named = ", ".join(f"{c} (U+{ord(c):04X})" for c in characters[:_MOST_CHARACTERS_NAMED])
    more = len(characters) - _MOST_CHARACTERS_NAMED
    return (
        f"no installed font has {named}{f' and {more} more' if more > 0 else ''}, so the PDF shows a box for each; "
        "install a font for that script, such as Noto, and run again"
    )
