"""Uses threads for work that is large enough to repay them."""

from collections.abc import Callable
from typing import TypeVar

from evalspec.blocks.threads import default_threads, run_tasks

U = TypeVar("U")

WORTH_THREADS = 200_000  # array cells to be worked through


def in_parallel(task: Callable[[int], U], count: int, cells: int) -> list[U]:
    if cells < WORTH_THREADS:
        return [task(index) for index in range(count)]
    return run_tasks(task, count, default_threads(), "Learning")
