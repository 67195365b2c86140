"""Files as they were at a git revision."""

import errno
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from evalspec.diagnostics import Diagnostic, EvalspecError

_FILE, _FOLDER, _LINK, _SUBMODULE = "100", "040000", "120000", "160000"  # git's modes; a file's begins so
_MOST_LINKS = 40  # beyond this they go in a circle


class _Entry(NamedTuple):
    mode: str
    object: str
    repository: Path


class Revision:
    def __init__(self, name: str, near: Path) -> None:
        """The commit that `name` means in the repository which holds `near`."""
        self.name = name
        near = Path(os.path.realpath(near))
        folder = next(each for each in (near, *near.parents) if each.is_dir())
        top = _git(folder, "rev-parse", "--show-toplevel")
        if top.returncode:
            raise EvalspecError(Diagnostic(f"--base needs a git repository: {_text(top.stderr).splitlines()[0]}"))
        self.root = Path(_text(top.stdout)).resolve()
        commit = _git(self.root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if commit.returncode:
            hint = "a CI checkout often lacks other branches: fetch it first (in GitHub Actions, fetch-depth: 0)"
            raise EvalspecError(Diagnostic(f'git knows no revision "{name}"', hint=hint))
        self.commit = _text(commit.stdout)
        self._folders: dict[Path, dict[str, _Entry]] = {}

    @classmethod
    def near(cls, name: str, path: Path) -> Self:
        """In the repository that tracked the path then, even if a link now leads from it into another."""
        whole = Path.cwd() / path
        for link in (each for each in reversed([whole, *whole.parents]) if each.is_symlink()):
            with suppress(EvalspecError):
                revision = cls(name, link.parent)
                if revision._entry(revision.resolve(link.parent) / link.name):
                    return revision
        return cls(name, path)

    def resolve(self, path: Path) -> Path:
        """Follow symbolic links as they were then. A link that git did not have is followed as it is now."""
        here, pending, links = Path.cwd().resolve(), list(reversed(path.parts)), 0
        while pending:
            step = here.parent if (part := pending.pop()) == ".." else here / part
            entry = self._entry(step)
            if entry and entry.mode == _LINK and links < _MOST_LINKS:
                target = Path(_text(_blob(entry)))
            elif not entry and step.is_symlink() and links < _MOST_LINKS:
                target = step.readlink()
            else:
                here = step if entry or step.is_symlink() else step.resolve()  # as git spells it, on Windows too
                continue
            pending += reversed(target.parts)
            links += 1
        return here

    def has_file(self, path: Path) -> bool:
        """Outside the repository there is only what is on the disk now."""
        path = self.resolve(path)
        entry = self._entry(path)
        return entry.mode.startswith(_FILE) if entry else not path.is_relative_to(self.root) and path.is_file()

    def read(self, path: Path) -> bytes:
        if not self.has_file(path):
            raise FileNotFoundError(errno.ENOENT, f"no such file at {self.name}", str(path))
        path = self.resolve(path)
        return _blob(entry) if (entry := self._entry(path)) else path.read_bytes()

    def files_under(self, path: Path) -> Iterator[Path]:
        """The files and links that were in a folder then, relative to it. Those of submodules are among them."""
        folder = self.resolve(path)
        entry = self._entry(folder)
        if entry and entry.mode in (_FOLDER, _SUBMODULE):
            for name, inner in _listed(entry, folder, "-r").items():
                inside = self.files_under(folder / name) if inner.mode == _SUBMODULE else [Path()]
                yield from (name / file for file in inside)

    def _entry(self, path: Path) -> _Entry | None:
        if path == self.root:
            return _Entry(_FOLDER, self.commit, self.root)
        folder = self._entry(path.parent) if path.is_relative_to(self.root) else None
        if not folder or folder.mode not in (_FOLDER, _SUBMODULE):
            return None
        if path.parent not in self._folders:
            self._folders[path.parent] = _listed(folder, path.parent)
        return self._folders[path.parent].get(path.name)


def _listed(folder: _Entry, path: Path, *options: str) -> dict[str, _Entry]:
    """Nothing for a submodule that is not checked out."""
    repository = path if folder.mode == _SUBMODULE else folder.repository
    if not (repository / ".git").exists() and folder.mode == _SUBMODULE:
        return {}
    lines = _text(_output(repository, "ls-tree", "-z", *options, folder.object)).split("\0")
    found = ((name, about.split()) for about, _, name in (line.partition("\t") for line in lines if line))
    return {name: _Entry(mode, identity, repository) for name, (mode, _, identity) in found}


def _blob(entry: _Entry) -> bytes:
    return _output(entry.repository, "cat-file", "blob", entry.object)


def _output(repository: Path, *arguments: str) -> bytes:
    done = _git(repository, *arguments)
    if done.returncode:
        hint = "a shallow checkout lacks earlier commits: fetch them first"
        raise EvalspecError(Diagnostic(f"git cannot read {repository} as it was: {_text(done.stderr)}", hint=hint))
    return done.stdout


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True, check=False)


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape").rstrip("\r\n")
