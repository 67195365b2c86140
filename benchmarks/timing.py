"""Times whole processes, and prints the figures as Markdown."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

Command = Sequence[str | Path]

EVALSPEC = Path(sys.executable).with_name("evalspec")

# A child's peak memory starts at its parent's, so a tiny process stands between us and the command.
_LAUNCHER = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
json.dump([seconds, usage.ru_utime + usage.ru_stime, peak], open(sys.argv[1], "w"))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e6:,.0f} MB"


class Failed(Exception):
    """A command crashed or ran too long, or two commands disagreed."""


def time_once(command: Command, *, with_children: bool = False, limit: float = 900) -> Timing:
    """`with_children` adds up the memory of all the command's processes, sampled ten times a second."""
    with tempfile.NamedTemporaryFile() as figures:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *command]
        with subprocess.Popen(launch, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            output, errors, sampled = _watch(process, with_children, limit)
        if process.returncode != 0:
            raise Failed(f"{Path(command[0]).name} exited with {process.returncode}:\n{(errors or output)[-2000:]}")
        seconds, cpu_seconds, peak = json.load(figures)
    return Timing(seconds, cpu_seconds, max(peak, sampled), output)


def _watch(process: subprocess.Popen[str], with_children: bool, limit: float) -> tuple[str, str, int]:
    interval, peak = 0.1 if with_children else limit, 0
    for _ in range(round(limit / interval)):
        with suppress(subprocess.TimeoutExpired):
            return (*process.communicate(timeout=interval), peak)
        with suppress(psutil.Error):
            peak = max(peak, sum(child.memory_info().rss for child in _descendants(process)))
    for child in _descendants(process):
        child.kill()
    raise Failed(f"stopped after {limit:.0f} s")


def _descendants(process: subprocess.Popen[str]) -> list[psutil.Process]:
    return psutil.Process(process.pid).children(recursive=True)


def best_time(command: Command, *, budget: float = 6, most_runs: int = 5, limit: float = 900) -> Timing:
    """The fastest of up to `most_runs` runs; no further run starts once `budget` seconds are spent."""
    with_children = not {"--scheduler", "pdf", "html,pdf"}.isdisjoint(command)
    runs: list[Timing] = []
    while not runs or (len(runs) < most_runs and sum(run.seconds for run in runs) < budget):
        runs.append(time_once(command, with_children=with_children, limit=limit))
    return min(runs)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} {platform.machine()}"
    return f"{os.cpu_count()} cores, {memory:.0f} GiB, {system}, Python {platform.python_version()}"
