"""Files as they were at a git revision."""

import errno
import subprocess
from pathlib import Path

from evalspec.diagnostics import Diagnostic, EvalspecError


class Revision:
    def __init__(self, name: str, near: Path) -> None:
        """The commit that `name` means in the repository which holds `near`."""
        self.name = name
        near = near.resolve()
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

    def read(self, path: Path) -> bytes:
        """The file's content then. Outside the repository there is only what is on the disk now."""
        path = path.resolve()
        if not path.is_relative_to(self.root):
            return path.read_bytes()
        folders = [each for each in path.parents if self.root in each.parents]
        if submodule := next((each for each in folders if (each / ".git").exists()), None):
            pinned = _git(self.root, "rev-parse", "--verify", self._object(submodule))
            if not pinned.returncode:
                return Revision(_text(pinned.stdout), submodule).read(path)
        blob = _git(self.root, "cat-file", "blob", self._object(path))
        if blob.returncode:
            raise FileNotFoundError(errno.ENOENT, f"no such file at {self.name}", str(path))
        return blob.stdout

    def files(self, path: Path) -> list[Path]:
        """The files that were in a folder then, or the file itself if it was there."""
        listed = _git(self.root, "ls-tree", "-r", "-z", "--name-only", self.commit, "--", str(path.resolve()))
        return [self.root / name for name in _text(listed.stdout).split("\0") if name]

    def _object(self, path: Path) -> str:
        return f"{self.commit}:{path.relative_to(self.root).as_posix()}"


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True, check=False)


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape").rstrip("\r\n")
