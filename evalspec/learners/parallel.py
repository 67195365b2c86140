"""Uses threads for work that is large enough to repay them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from evalspec.blocks.threads import default_threads, run_tasks

T = TypeVar("T")
U = TypeVar("U")

WORTH_THREADS = 200_000  # array cells to be worked through


def in_parallel(task: Callable[[T], U], items: Sequence[T], cells: int) -> list[U]:
    """Inside another such task, the items are taken one by one."""
    if cells < WORTH_THREADS:
        return list(map(task, items))
    return run_tasks(lambda index: task(items[index]), len(items), default_threads(), "Learning")


def chunks(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]
