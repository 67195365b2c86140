"""The command line that the benchmark and the survey of shapes share."""

import argparse
import compileall
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

import evalspec
from benchmarks.datasets import DEFAULT_FOLDER


def parse_options(description: str | None, names: Collection[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns of the rows to run (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each size; targets are meant for 1")
    parser.add_argument("--folder", type=Path, default=DEFAULT_FOLDER, help="keeps the data (default: %(default)s)")
    parser.add_argument("--prepare", action="store_true", help="make the data, and time nothing")
    parser.add_argument("--once", action="store_true", help="run each command once, not for the best of several")
    options = parser.parse_args()
    for pattern in options.rows:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no row is called {pattern}")
    options.rows = [name for name in names if any(fnmatch(name, pattern) for pattern in options.rows)]
    return options


def compile_bytecode() -> None:
    """An installed release is compiled, and so are the peers; a checkout may not be."""
    compileall.compile_dir(Path(evalspec.__file__).parent, quiet=1)
