"""The stated limits on classes, slices and memory."""

import os
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np

from evalspec.data.faults import quoted
from evalspec.data.plan import MOST_CLASSES, MOST_SLICES, TRUTH, Plan, Slot
from evalspec.data.table import Block, Table
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.language.spec import Column

MOST_CELLS_IN_MEMORY = 50_000_000  # rows × the columns that are read
_BYTES_A_CELL_TO_LEARN = 32  # the value, the copy that puts the rows in one block, and a learner's sorted order


def check_labels(plan: Plan, slot: Slot, labels: int) -> None:
    """Refuse a column with too many labels. One piece may be enough to tell, and then no more are read."""
    spec = plan.spec
    if slot == TRUTH and spec.target and labels > MOST_CLASSES:
        message = f"{quoted(spec.target.name)} has more than {MOST_CLASSES:,} labels, the limit on classes"
        raise DataError(Diagnostic(message, spec.target.at, "if it holds quantities, use `task regression`"))
    if slot.role == "label" and labels > MOST_SLICES:
        for group in (*spec.slices, *((column,) for column in plan.monitored.columns)):
            if any(column.name == slot.name for column in group):
                raise _too_many_slices(group)


def check_slices(table: Table, groups: Sequence[Sequence[Column]]) -> None:
    """Refuse a `slice by` whose combinations of labels are too many."""
    for group in groups:
        names = [column.name for column in group]
        if prod(len(table.labels[name]) + 1 for name in names) <= MOST_SLICES:
            continue

        def combinations(block: Block, names: list[str] = names, group: Sequence[Column] = group) -> set[bytes]:
            first = np.zeros(1, np.intp)
            cells = np.zeros(block.rows, np.int64)
            for name in names:
                pairs = cells * (MOST_SLICES + 1) + block.labels[name] + 1
                _, first, cells = np.unique(pairs, return_index=True, return_inverse=True)
                if len(first) > MOST_SLICES:
                    raise _too_many_slices(group)
            return set(map(bytes, np.column_stack([block.labels[name][first].astype(np.int32) for name in names])))

        if len(set().union(*table.blocks.collect(combinations))) > MOST_SLICES:
            raise _too_many_slices(group)


def check_memory(plan: Plan, rows: int, columns: int) -> None:
    """Learners and `explain errors` hold every row at once."""
    needed, available = rows * columns * _BYTES_A_CELL_TO_LEARN, machine_memory()
    if not plan.in_one_block or not available or needed <= available:
        return
    learner = next((model for model in plan.spec.models if model.name in plan.learners), None)
    what, at = ("a learner", learner.at) if learner else ("`explain errors`", plan.spec.explanations[0].at)
    message = (
        f"{what} needs every row in memory: about {rows:,} rows of {columns} columns would take "
        f"{needed / 1e9:,.1f} GB, and this machine has {available / 1e9:,.1f} GB"
    )
    hint = "list fewer `features`, or use a smaller file; models whose outputs are columns are scored at any size"
    raise DataError(Diagnostic(message, at, hint))


def machine_memory() -> int | None:
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))  # a container's share
    return min(sizes, default=None)


def _too_many_slices(group: Sequence[Column]) -> DataError:
    names = " and ".join(quoted(column.name) for column in group)
    hint = "group the values first, as with `derive band = cut(age, 25, 40)` or `month(day)`"
    return DataError(Diagnostic(f"{names} would make more than {MOST_SLICES:,} slices, the limit", group[0].at, hint))
