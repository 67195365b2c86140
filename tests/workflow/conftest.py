import os
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from evalspec.cli import execute


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, outside any CI system and any git configuration."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GIT_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return tmp_path


@pytest.fixture
def command(capsys):
    """Runs a command line in this process."""

    def run(line):
        return Done(execute(shlex.split(line)), *capsys.readouterr())

    return run


@pytest.fixture
def write():
    def write(name, *lines):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        return path

    return write


@pytest.fixture
def classifier(write):
    """Writes s.eval and d.csv for a classifier that finds `found` of 10 positives and no negative."""

    def make(*statements, found=7):
        write("d.csv", "y,p,region", *["1,1,north"] * found, *["1,0,south"] * (10 - found), *["0,0,south"] * 10)
        start = ['data "d.csv"', "task binary", "target y", 'positive "1"', "model m { prediction p }"]
        return write("s.eval", *start, *statements)

    return make


@pytest.fixture
def git():
    def git(line):
        settings = ["user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always"]
        options = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(["git", *options, *shlex.split(line)], check=True, capture_output=True)

    return git


@pytest.fixture
def snapshot():
    """Everything under a folder, hidden files too."""
    return lambda name: {path: path.is_file() and path.read_bytes() for path in Path(name).rglob("*")}
