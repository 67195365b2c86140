"""Evaluates a spec through the Python API, on a table that the caller has read.

Usage: python -m benchmarks.through_api SPEC DATA FORMAT FOLDER
"""

import sys
from pathlib import Path

import evalspec
from benchmarks.floor import read

if __name__ == "__main__":
    spec, data, output_format, folder = sys.argv[1:]
    evalspec.run(spec, table=read(Path(data))).write(folder, [output_format])
