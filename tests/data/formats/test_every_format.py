"""The same table gives the same record, however it is saved or held."""

import csv
import json
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import msgspec
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import evalspec

ROWS = 60
SPEC = """
data "{file}" {{
  missing "-999.9"
  derive band = cut(x, 0.3, 2.1); derive period = month(day); derive late = seen >= "2026-01-20 12:00"
  derive after = sent >= "2026-01-16T00:00:00Z"; derive shift = if(flag, 0.1, p)
  where p >= 0.1 and day <= "2026-03-25" and (x is missing or x != 0.7)
}}
task binary; target y; positive 1; weight w
model m {{ probability p; threshold 0.7 }}
model n {{ score shift; threshold 0.3 }}
metrics recall, auc
slice by band; slice by period; slice by late; slice by after; slice by flag; slice by dose; slice by key
slice by name; slice by clock; slice by took; slice by moment
stability by month
"""
TEXTS = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
SHARES = [pa.float16(), pa.float32(), pa.float64(), pa.decimal128(38, 18), pa.decimal256(50, 30), pa.string()]
WHOLES = [pa.int8(), pa.uint16(), pa.int32(), pa.uint64(), pa.decimal128(38, 9), pa.float32(), pa.float64()]
TYPES = {
    "y": WHOLES,
    "w": WHOLES,
    "p": SHARES,
    "dose": SHARES,
    "x": SHARES[1:],
    "key": [pa.int64(), pa.uint64(), pa.decimal128(20, 0), pa.decimal128(38, 9), pa.string()],
    "flag": [pa.bool_(), pa.string()],
    "name": TEXTS,
    "month": TEXTS,
    "day": [pa.date32(), pa.date64(), pa.timestamp("s"), pa.timestamp("ns"), pa.string()],
    "seen": [pa.timestamp(unit) for unit in ("s", "ms", "us", "ns")],
    "moment": [pa.timestamp(unit) for unit in ("ms", "us", "ns")],
    "sent": [pa.timestamp("s", "UTC"), pa.timestamp("ms", "Asia/Bangkok"), pa.timestamp("ns", "America/New_York")],
    "clock": [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")],
    "took": [pa.duration(unit) for unit in ("s", "ms", "us", "ns")],
}


def drawn(rng):
    def zone():
        return timezone(timedelta(hours=rng.choice([-5, 0, 7])))

    draws = {
        "y": lambda: rng.randrange(2),
        "w": lambda: rng.randint(1, 3),
        "p": lambda: rng.randrange(11) / 10,
        "dose": lambda: rng.choice([0.0, 0.1, 2.5, 10.0, None]),
        "x": lambda: rng.choice([0.3, 0.7, 2.1, -4.25, 0.0000001, -999.9, None]),
        "key": lambda: rng.choice([0, 7, 123456789012345]),
        "flag": lambda: rng.random() < 0.5,
        "name": lambda: rng.choice(["ก", " a", "a, b", "01", "1.10", None]),
        "month": lambda: rng.choice(["Jan", "Feb", "Apr"]),
        "day": lambda: date(2026, 1, 1) + timedelta(rng.randrange(90)),
        "seen": lambda: datetime(2026, 1, 20, rng.randint(10, 14)),
        "moment": lambda: datetime(2026, 1, 2) + timedelta(seconds=rng.choice([0, 0.5, 61])),
        "sent": lambda: datetime(2026, 1, 16, rng.randrange(9), tzinfo=zone()),
        "clock": lambda: datetime(2026, 1, 1, rng.choice([0, 13]), 5).time(),
        "took": lambda: timedelta(minutes=rng.choice([5, 90])),
    }
    return {name: [draw() for _ in range(ROWS)] for name, draw in draws.items()}


def typed(values, kind):
    if pa.types.is_decimal(kind):
        return pa.array([None if value is None else Decimal(repr(value)) for value in values], kind)
    if kind == pa.float16():
        return pa.array(np.array(values, float).astype(np.float16), from_pandas=True)
    return pa.array(values).cast(kind)


def record(folder, file, frame=None):
    results = msgspec.to_builtins(evalspec.run_text(SPEC.format(file=file), folder=folder.path, table=frame).results)
    return {key: value for key, value in results.items() if key in ("rows", "classes", "models", "findings")}


@pytest.mark.parametrize("seed", range(6))
def test_a_table_gives_one_record_in_every_format(folder, seed):
    rng = random.Random(seed)
    columns = drawn(rng)
    rows = list(zip(*columns.values(), strict=True))
    with (folder.path / "d.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])
    expected = record(folder, "d.csv")
    assert len(expected["models"]["m"]["slices"]) > 30

    folder.write("d.jsonl", *(json.dumps(dict(zip(columns, row, strict=True)), default=str) for row in rows))
    book = openpyxl.Workbook()
    for row in (list(columns), *rows):
        book.active.append([str(value) if getattr(value, "tzinfo", None) else value for value in row])
    book.save("d.xlsx")
    # Each seed takes the next type of each column, so that all are tried.
    table = pa.table({name: typed(columns[name], kinds[seed % len(kinds)]) for name, kinds in TYPES.items()})
    other = pa.table({name: typed(columns[name], kinds[-1 - seed % len(kinds)]) for name, kinds in TYPES.items()})
    pq.write_table(table, "d.parquet", row_group_size=30)
    for file in ("d.jsonl", "d.xlsx", "d.parquet"):
        assert record(folder, file) == expected, file

    narrow = {"p": "float32", "x": "Float32", "month": "category"}
    frames = {
        "arrow": other.set_column(0, "y", pc.run_end_encode(pa.array(columns["y"]))),
        "pandas": table.to_pandas(),
        "objects": pd.DataFrame(columns, dtype=object).astype(narrow),
        "polars": pl.from_arrow(pa.table(columns)).cast({"p": pl.Float32, "y": pl.Int128, "dose": pl.Decimal(38, 9)}),
    }
    for name, frame in frames.items():
        assert record(folder, "d.csv", frame) == expected, name
