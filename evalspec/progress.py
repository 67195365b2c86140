"""Tells whoever is watching how far long work has come."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 1.0  # seconds of work before a bar is worth showing
REFRESH = 0.1


class _Stage:
    def __init__(self, title: str, steps: int) -> None:
        self.title = title
        self.steps = steps
        self.done = 0
        self._lock = threading.Lock()

    def advance(self) -> None:
        with self._lock:
            self.done += 1


_stages: list[_Stage] = []


@contextmanager
def stage(title: str, steps: int) -> Iterator[Callable[[], None]]:
    """Name a stretch of work; call what this yields after each step, from any thread. Stages may nest."""
    current = _Stage(title, steps)
    _stages.append(current)
    try:
        yield current.advance
    finally:
        _stages.remove(current)


@contextmanager
def shown() -> Iterator[None]:
    """Draw the stages on standard error, if that is a terminal and the work lasts."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=[finished], daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()


def _paint(finished: threading.Event) -> None:
    if finished.wait(PATIENCE):
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    idle = _Stage("Working", 0)
    drawn, task = idle, bars.add_task(idle.title, total=None)
    with bars:
        while not finished.is_set():
            current = next(iter(_stages), idle)  # the outermost: those inside it come and go too fast to read
            if current is not drawn:
                bars.remove_task(task)
                title = "".join(filter(str.isprintable, current.title))
                drawn, task = current, bars.add_task(title, total=current.steps if current.steps > 1 else None)
            bars.update(task, completed=current.done, refresh=True)
            finished.wait(REFRESH)
