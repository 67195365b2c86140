"""The files that a path or a glob stands for."""

import glob
import os
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from evalspec.data.faults import quoted
from evalspec.diagnostics import DataError, Diagnostic, did_you_mean
from evalspec.language.spec import File

_TABLE_MARKS = {"a Delta": "_delta_log", "an Iceberg": "metadata/*.metadata.json*", "a Hudi": ".hoodie"}


def matches(file: File) -> list[Path]:
    """All that exists by that name or fits it, from the folder of its spec, in the same order on every system."""
    for written in dict.fromkeys([file.written, _pattern(file)]):
        if os.path.isfile(file.folder / written):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return [Path(written)]
    if "\0" in file.written:
        return []
    found = set(map(Path, glob.glob(_pattern(file), root_dir=file.folder, recursive=True)))  # noqa: PTH207
    return sorted(found, key=lambda path: (unicodedata.normalize("NFC", path.as_posix()), path.as_posix()))


def data_files(file: File) -> list[Path]:
    """The matches that hold data: at least one."""
    found = matches(file)
    files = [path for path in found if (file.folder / path).is_file()]
    if [Path(_pattern(file))] == files or [Path(file.written)] == files:
        return files
    _refuse_table_folders(file, (file.folder / path for path in found if path.suffix.lower() not in (".csv", ".xlsx")))
    if paths := [path for path in files if not _is_hidden(path, _pattern(file))]:
        return paths
    if files:
        message = f"{quoted(file.written)} matches only files that a glob passes over, such as {files[0].as_posix()}"
        raise DataError(Diagnostic(message, file.at, "to read a name that begins with _ or ., write that beginning"))
    if found:
        hint = f'name the files in it, as in "{_pattern(file).rstrip("/")}/{_files_in(file.folder / found[0])}"'
        raise DataError(Diagnostic(f"{quoted(file.written)} is a folder", file.at, hint))
    raise _absent(file)


def _pattern(file: File) -> str:
    return file.written.replace("\\", "/")


def _files_in(folder: Path) -> str:
    """A glob for a folder's data, which is deeper down if it is partitioned."""
    for ending in ("parquet", "csv"):
        inside = glob.iglob(f"**/*.{ending}", root_dir=folder, recursive=True)  # noqa: PTH207
        if first := next(inside, None):
            return f"{'**/' if len(Path(first).parts) > 1 else ''}*.{ending}"
    return "*.parquet"


def _is_hidden(path: Path, pattern: str) -> bool:
    """A job's leftovers and Excel's lock files, unless the pattern spells them. `glob` passes over dots itself."""
    spelled = [part for part in pattern.split("/") if part.startswith("_")]
    hidden = (part for part in path.parts if part.startswith("_") and "=" not in part)  # _day=1 is a partition
    return path.name.startswith("~$") or any(not any(fnmatchcase(part, each) for each in spelled) for part in hidden)


def _refuse_table_folders(file: File, paths: Iterable[Path]) -> None:
    """Only such a table's log knows which of its files and rows are current."""
    nearest = {path if path.is_dir() else path.parent for path in paths}
    for folder in sorted({above for each in map(Path.resolve, nearest) for above in (each, *each.parents)}):
        for kind, mark in _TABLE_MARKS.items():
            if glob.glob(mark, root_dir=folder):  # noqa: PTH207 (Path.glob raises in a folder that may not be listed)
                message = f"{quoted(folder.name)} is {kind} table, whose files also hold deleted and replaced rows"
                hint = "export its current rows as plain Parquet, or read it in Python and pass it as `table`"
                raise DataError(Diagnostic(message, file.at, hint))


def _absent(file: File) -> DataError:
    written = Path(_pattern(file))
    try:
        neighbours = sorted(written.with_name(own.name).as_posix() for own in (file.folder / written).parent.iterdir())
    except (OSError, ValueError):
        neighbours = []
    hint = did_you_mean(_pattern(file), neighbours[:1000]) or "a path starts from the folder of the spec that names it"
    return DataError(Diagnostic(f'there is no file "{file.written}"', file.at, hint))
