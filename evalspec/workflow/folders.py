"""Finds the specs in a folder."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from evalspec.diagnostics import Diagnostic, EvalspecError, Place

SUFFIX = ".eval"
_HEAD = 8000  # bytes


def spec_files(given: Iterable[Path]) -> list[Path]:
    """The files named, and the specs in the folders named."""
    paths: list[Path] = []
    for path in given:
        found = list(specs_under(path)) if path.is_dir() else [path]
        if not found:
            raise EvalspecError(Diagnostic(f"there is no {SUFFIX} file in this folder", Place(str(path))))
        paths += found
    return list(dict.fromkeys(paths))


def specs_under(folder: Path) -> Iterator[Path]:
    """In name order, leaving out hidden folders, what git ignores, and other tools' binary files."""
    ignored = _ignored(folder)
    for parent, folders, files in os.walk(folder):
        if ".git" in (*folders, *files) and Path(parent) != folder:
            ignored |= _ignored(Path(parent))
        folders[:] = sorted(name for name in folders if not name.startswith(".") and Path(parent, name) not in ignored)
        paths = (Path(parent, name) for name in sorted(files) if name.endswith(SUFFIX))
        yield from (path for path in paths if path not in ignored and not is_binary(_head(path)))


def is_binary(content: bytes) -> bool:
    """Such as Inspect's logs, which are zip archives. A spec saved as UTF-16 is not: it has to get its error."""
    return b"\0" in content[:_HEAD] and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _head(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:  # the fault is reported when the spec is read
        return file.read(_HEAD)
    return b""


def _ignored(folder: Path) -> set[Path]:
    """The files and folders under this one that git ignores and does not track; none without git or a repository."""
    import subprocess

    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    with suppress(OSError):
        listed = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
        return {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}
    return set()
