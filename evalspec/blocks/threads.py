"""Runs numbered tasks on a few threads. NumPy and Arrow release the GIL, so threads fill the cores."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

from evalspec.progress import stage

U = TypeVar("U")

MOST_THREADS = 4  # each has a block in memory, and more would mostly wait for the GIL

_inside_a_task = ContextVar("inside_a_task", default=False)


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def run_tasks(task: Callable[[int], U], count: int, threads: int, title: str) -> list[U]:
    """Return `task(0)` to `task(count - 1)`, with at most `threads` under way at once.

    After an error no further task starts, and the lowest-numbered task's error is raised.
    No task is still running when this returns or raises. A call from inside a task runs on that task's thread.
    """
    if count <= 1 or _inside_a_task.get():
        return [task(index) for index in range(count)]

    waiting = list(reversed(range(count)))
    answers: dict[int, U] = {}
    errors: dict[int, BaseException] = {}

    def work(advance: Callable[[], None]) -> None:
        _inside_a_task.set(True)
        with suppress(IndexError):  # no task is left
            while True:
                index = waiting.pop()
                try:
                    answers[index] = task(index)
                    advance()
                except BaseException as error:
                    waiting.clear()
                    errors[index if isinstance(error, Exception) else -1] = error  # an interrupt outranks any error

    with stage(title, count) as advance:
        helpers = [
            threading.Thread(target=copy_context().run, args=(work, advance)) for _ in range(min(threads, count) - 1)
        ]
        try:
            for helper in helpers:
                helper.start()
            copy_context().run(work, advance)
        finally:
            waiting.clear()
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
        if errors:
            raise errors[min(errors)]
    return [answers.pop(index) for index in range(count)]
