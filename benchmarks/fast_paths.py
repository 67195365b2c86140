"""What each special fast path gains: one evaluation with it, and the same with it switched off."""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow as pa

import evalspec
from benchmarks.timing import machine, markdown_table
from evalspec.workflow.record_diff import record_differences

CLASSES = "task multiclass; target y; model m { prediction a }"


class FastPath(NamedTuple):
    work: str
    spec: str
    table: Callable[[int], pa.Table]
    rows: int
    switch: str  # what is replaced to turn it off
    off: object


def features(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    x = random.normal(size=(10, rows))
    y = x[0] + x[1] * x[2] + random.normal(size=rows) > 0
    return pa.table({"y": y.astype(np.int8), **{f"x{place}": column for place, column in enumerate(x)}})


def answers(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    y = random.integers(0, 200, rows)
    a, b = (np.where(random.random(rows) < 0.8, y, random.integers(0, 200, rows)) for _ in range(2))
    return pa.table({"y": y, "a": a, "b": b, "person": random.integers(0, rows // 5 + 1, rows)})


PATHS = {
    "learners/narrowing.py": FastPath(
        "An entropy tree of depth 8 on 10 numeric features",
        "task binary; target y; positive 1; model t = id3 { max_depth 8 }; validate training",
        features,
        1_000_000,
        "evalspec.learners.search.narrowing_pays",
        lambda *_: False,
    ),
    "metrics/formulas/each_class.py": FastPath(
        "A rule for each of 200 classes, with clusters",
        f"{CLASSES}; cluster person; require recall >= 0.5 with confidence for each class",
        answers,
        1_000_000,
        "evalspec.metrics.measurer._MANY_CLASSES",
        10**9,
    ),
    "metrics/intervals/variance.py": FastPath(
        "Two models compared on each of 200 classes",
        f"{CLASSES}; model old {{ prediction b }}; require m.f1 >= old.f1 - 0.1 with confidence for each class",
        answers,
        1_000_000,
        "evalspec.metrics.intervals.variance._MANY_PAIRS",
        10**9,
    ),
}


def timed(path: FastPath, table: pa.Table) -> tuple[float, evalspec.Results]:
    start = time.perf_counter()
    results = evalspec.run_text(path.spec, table=table).results
    return time.perf_counter() - start, results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies each size")
    scale, rows = parser.parse_args().scale, []
    for name, path in PATHS.items():
        table = path.table(round(path.rows * scale))
        fast, found = min((timed(path, table) for _ in range(2)), key=lambda run: run[0])
        with patch(path.switch, path.off):
            slow, expected = timed(path, table)
        if differences := record_differences(expected, found):
            raise SystemExit(f"{name} changes the record: {differences[0]}")
        rows.append(
            [f"`{name}`", path.work, f"{len(table):,}", f"{fast:.2f} s", f"{slow:.2f} s", f"{slow / fast:.1f}×"]
        )
    print(f"{machine()}.\n\n{markdown_table(['Fast path', 'Work', 'Rows', 'With it', 'Without', 'Gain'], rows)}")


if __name__ == "__main__":
    main()
