"""What only a real process shows: signals, pipes, locales and imports."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "evalspec"]


def imported(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_commands_import_only_what_they_need(classifier):
    classifier()
    never = {"rich", "pandas", "scipy", "sklearn", "weasyprint", "pypdf", "dask", "openpyxl"}
    assert not imported("check", "s.eval") & (never | {"pyarrow", "jinja2"})
    assert imported("run", "s.eval", "--format", "html") & (never | {"jinja2"}) == {"jinja2"}


def test_a_closed_pipe_changes_neither_the_verdict_nor_the_files(classifier):
    classifier("require recall >= 0.8")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "run", "s.eval", "--format", "json"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
    assert Path("reports/s/results.json").exists()


def test_an_ascii_terminal_gets_escapes_for_other_scripts(classifier):
    classifier('title "ทุเรียน"')
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "run", "s.eval", "--format", "md"], capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.startswith(rb"\u0e17")
    assert "ทุเรียน" in Path("reports/s/summary.md").read_text("utf-8")


def with_evaluate_replaced_by(expression):
    """The command, in a process whose evaluation does something else."""
    lines = [
        "import signal, tempfile, evalspec.cli, evalspec.evaluation.run as run",
        "def evaluate(*_, **__):",
        f"    with tempfile.TemporaryDirectory(dir='.'): {expression}",
        "run.evaluate = evaluate",
        "evalspec.cli.main()",
    ]
    return subprocess.run([sys.executable, "-c", "\n".join(lines), "run", "s.eval"], capture_output=True, text=True)


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_termination_unwinds_the_work(classifier, snapshot):
    classifier()
    before = snapshot(".")
    done = with_evaluate_replaced_by("signal.raise_signal(signal.SIGTERM)")
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, "stopped\n")
    assert snapshot(".") == before


def test_a_fault_of_ours_does_not_read_as_a_failed_rule(classifier):
    classifier()
    done = with_evaluate_replaced_by("1 / 0")
    assert done.returncode == 2
    assert "ZeroDivisionError" in done.stderr
