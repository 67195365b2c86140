"""Draws a run's files, and says where they go."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from evalspec.diagnostics import Diagnostic, EvalspecError
from evalspec.record.types import Results
from evalspec.report.files.atomic import put_in_place

FILE_NAMES = {
    "json": "results.json",
    "html": "report.html",
    "pdf": "report.pdf",
    "md": "summary.md",
    "junit": "junit.xml",
}
DEFAULT_FORMATS = ("html", "pdf")

# Bytes that tell our file from another tool's of the same name.
_MARKS = {"html": b'<template id="record"', "pdf": b"%PDF-", "md": b"<!-- evalspec -->", "junit": b'name="evalspec"'}


class Written(Struct, frozen=True):
    files: dict[str, Path]  # by format
    notes: list[str]  # what the user should know: no PDF, a missing glyph, an outdated report


def destinations(folder: Path, formats: str | Iterable[str] | None, inputs: Sequence[Path]) -> dict[str, Path]:
    """The file for each format. Cheap enough to call before a long run, to refuse early."""
    if isinstance(formats, str):
        formats = formats.split(",")
    wanted = [name.strip().lower() for name in (DEFAULT_FORMATS if formats is None else formats)]
    for name in wanted:
        if name not in FILE_NAMES:
            raise EvalspecError(Diagnostic(f'unknown format "{name}"', hint=f"choose among {', '.join(FILE_NAMES)}"))
    paths = {name: folder / file for name, file in FILE_NAMES.items() if name == "json" or name in wanted}
    check_destinations(paths.values(), inputs)
    return paths


def check_destinations(paths: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Refuse to replace an input, or anything that is not an ordinary file."""
    for path in paths:
        blocker = next((parent for parent in path.parents if parent.exists()), None)
        if blocker and not blocker.is_dir():
            problem = f"{blocker} is not a folder"
        elif path.exists() and not path.is_file():
            problem = "it is there already, and is not an ordinary file"
        elif _is_among(path, inputs):
            problem = "it is an input of this run"
        else:
            continue
        raise EvalspecError(Diagnostic(f"cannot write {path}: {problem}", hint="choose another place with --out"))


def write_outputs(
    results: Results, folder: Path, formats: str | Iterable[str] | None = None, inputs: Sequence[Path] = ()
) -> Written:
    from evalspec.record.json import to_json

    paths = destinations(folder, formats, inputs)
    record = to_json(results)
    contents: dict[str, bytes] = {}
    notes: list[str] = []
    for name in paths:
        if name != "pdf":
            contents[name] = record if name == "json" else render_report(name, results, record).encode()
            continue
        from evalspec.report.pdf.render import PangoMissing, render_pdf

        try:
            pdf = render_pdf(results, record)
        except PangoMissing as missing:
            if formats is not None:
                raise
            notes += ["; ".join(filter(None, [each.message, each.hint])) for each in missing.diagnostics]
        else:
            contents[name] = pdf.content
            notes += pdf.warnings
    files = {paths[name]: content for name, content in contents.items()}
    outdated = put_in_place(files, set_aside=lambda: _outdated(folder, contents, inputs))
    notes += [
        f"{old.name} was from an earlier run with other results; it is now {new}" for old, new in outdated.items()
    ]
    return Written({name: paths[name] for name in contents}, notes)


def render_report(name: str, results: Results, record: bytes | None = None) -> str:
    """The format `html`, `md` or `junit`. `record` is `to_json(results)`, from a caller that has it."""
    if name == "html":
        from evalspec.report.page.html import render_html

        return render_html(results, record)
    from evalspec.report.text.junit import render_junit
    from evalspec.report.text.markdown import render_markdown

    return render_markdown(results) if name == "md" else render_junit(results)


def _outdated(folder: Path, contents: Mapping[str, bytes], inputs: Sequence[Path]) -> dict[Path, Path]:
    """New names for the reports that would be left beside a record which they no longer describe."""
    record = folder / FILE_NAMES["json"]
    if not record.exists() or record.read_bytes() == contents["json"]:
        return {}
    left = {folder / FILE_NAMES[name]: mark for name, mark in _MARKS.items() if name not in contents}
    return {
        path: path.with_stem(f"{path.stem}.outdated")
        for path, mark in left.items()
        if path.is_file() and not _is_among(path, inputs) and mark in path.read_bytes()
    }


def _is_among(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)
