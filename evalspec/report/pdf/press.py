"""A page to the bytes of a PDF, with WeasyPrint. It imports nothing of ours, so that it can also run as a script."""

import gc
import io
import logging
import marshal
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Attachments = dict[str, tuple[bytes, str]]  # by name: the content, and its relationship to the document
Job = tuple[str, str, Attachments, bytes]  # the page, its style sheet, its attachments, and the PDF's identifier
Printed = tuple[bytes, list[str]]  # the PDF, and the characters that no font has

_NO_DATE = datetime(2000, 1, 1, tzinfo=UTC)  # where the format demands one; the clock must not change a byte
_ONE_AT_A_TIME = threading.Lock()  # the environment, the logger and the collector belong to the whole process


class NoPango(Exception):
    """WeasyPrint cannot load the system library that lays out text."""


def print_pdf(job: Job) -> Printed:
    with (
        _ONE_AT_A_TIME,
        warnings.catch_warnings(action="ignore", category=ResourceWarning),  # it does not close its colour profile
        _one_collection_at_the_end(),
        _fixed_font_dates(),
        _missing_characters() as missing,
    ):
        return _write(*job), sorted(missing)


def _write(page: str, style: str, attachments: Attachments, identifier: bytes) -> bytes:
    weasyprint = _import_weasyprint()
    only_embedded = weasyprint.URLFetcher(allowed_protocols=["data"])
    fonts = weasyprint.text.fonts.FontConfiguration()
    content: bytes = weasyprint.HTML(string=page, url_fetcher=only_embedded).write_pdf(
        stylesheets=[weasyprint.CSS(string=style, url_fetcher=only_embedded, font_config=fonts)],
        font_config=fonts,
        pdf_variant="pdf/a-3a",
        pdf_identifier=identifier,
        attachments=[
            weasyprint.Attachment(
                file_obj=io.BytesIO(file), name=name, relationship=role, created=_NO_DATE, modified=_NO_DATE
            )
            for name, (file, role) in attachments.items()
        ],
    )
    return content


def _import_weasyprint() -> Any:
    try:
        with redirect_stdout(io.StringIO()):  # it prints a banner when it fails
            import weasyprint
    except OSError as error:
        raise NoPango from error
    return weasyprint


@contextmanager
def _one_collection_at_the_end() -> Iterator[None]:
    """A layout is many objects that all live to its end. Freeing them also removes WeasyPrint's folder of fonts."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.collect(0)
            gc.enable()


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


if __name__ == "__main__":  # see head_start.py
    gc.disable()
    _import_weasyprint()
    if not (sent := sys.stdin.buffer.read()):  # the command was killed, so it cannot remove our folder
        Path(os.environ["TMPDIR"]).rmdir()
        sys.exit()
    sys.stdout.buffer.write(marshal.dumps(print_pdf(marshal.loads(sent))))
    sys.stdout.buffer.flush()
    os._exit(0)  # without freeing the layout, object by object
