"""Values that a file stores in a form of its own."""

import re
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from evalspec.data.formats.narrow_floats import as_printed
from evalspec.language.labels import canonical
from tests.data.folders import REGRESSION

SLICED = f"{REGRESSION}; slice by g"


def with_roles(frame):
    return frame.assign(y=1.0, p=2.0)


def test_a_float32_is_what_numpy_prints():
    rng = np.random.default_rng(0)
    twos = np.float32(2) ** np.arange(-149, 128, dtype=np.float32)
    values = np.concatenate(
        [
            rng.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32),
            rng.random(40_000, np.float32),
            (np.arange(-3000, 3000) / 1000).astype(np.float32),
            np.arange(2**21, 2**21 + 50, 0.25).astype(np.float32),  # ties
            *(twos, np.nextafter(twos, np.float32(0)), np.float32([0, np.inf, np.nan])),
        ]
    )
    np.testing.assert_array_equal(as_printed(pa.array(values)).to_numpy(), [float(str(value)) for value in values])


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_narrow_floats_keep_their_gaps(kind):
    column = pa.array(np.array([9, 0.7, 5, -0.1], kind), mask=np.array([False, False, True, False]))
    assert as_printed(column.slice(1)).to_pylist() == [0.7, None, -0.1]


def test_a_float32_key_finds_its_partner(folder):
    folder.write("d.csv", "k,y", "0.1,1", "0.7,2")
    pq.write_table(pa.table({"k": pa.array([0.7, 0.1], pa.float32()), "p": pa.array([0.3, 0.9], "f4")}), "j.parquet")
    assert folder.open(f'data "d.csv" {{ join "j.parquet" on k }}; {REGRESSION}').predictions["m"] == [0.9, 0.3]


@pytest.mark.parametrize(
    "column, labels",
    [
        (pa.array(map(Decimal, ["0", "1e-9", "-20"]), pa.decimal128(38, 9)), ["0", "0.000000001", "-20"]),
        (pa.array(map(Decimal, ["0", "1200"]), pa.decimal128(5, -2)), ["0", "1200"]),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 2, None], pa.int8())), ["false", "true", None]),
        (pa.array([90_000_500, None], pa.duration("ms")), ["25:00:00.500000", None]),
        (pa.array([1], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001"]),
    ],
)
def test_arrow_types_as_labels(folder, column, labels):
    frame = pa.table({"y": [1] * len(column), "p": [2] * len(column), "g": column})
    assert folder.open(SLICED, frame=frame).labels["g"] == labels


@pytest.mark.parametrize(
    "column", [pa.array([5], pa.duration("s")), pa.array([(1, 2, 3)], pa.month_day_nano_interval()), [b"\xff"]]
)
def test_arrow_types_that_are_no_numbers(folder, column):
    assert "table:1" in folder.refusal(REGRESSION, frame=pa.table({"y": [1], "p": column}))


@pytest.mark.parametrize(
    "values, labels",
    [
        ([date(2026, 1, 2), datetime(2026, 1, 2, 3)], ["2026-01-02", "2026-01-02 03:00:00"]),
        ([1.5, True, np.float32(0.7), Decimal("0.50"), None], ["1.5", "true", "0.7", "0.5", None]),
        ([1.5, np.float32(0.7)], ["1.5", "0.7"]),
    ],
)
def test_python_objects_are_not_bent_to_one_type(folder, values, labels):
    frames = [
        with_roles(pd.DataFrame({"g": pd.Series(values, dtype=object)})),
        pl.DataFrame({"g": pl.Series(values, dtype=pl.Object)}).with_columns(y=1, p=2),
    ]
    assert [folder.open(SLICED, frame=frame).labels["g"] for frame in frames] == [labels, labels]


def test_a_sparse_column(folder):
    frame = with_roles(pd.DataFrame({"g": pd.arrays.SparseArray(np.float32([0, 0.7]), fill_value=0)}))
    assert folder.open(SLICED, frame=frame).labels["g"] == ["0", "0.7"]


def test_a_long_json_id_among_fractions_keeps_its_digits(folder):
    folder.write("d.jsonl", '{"y": 1, "p": 1, "g": 0.5}', '{"y": 1, "p": 1, "g": 9007199254740993}')
    assert folder.open(f'data "d.jsonl"; {SLICED}').labels["g"] == ["0.5", "9007199254740993"]


def test_int96_times_reach_the_year_9999(folder):
    days = [datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1500, 1, 1)]
    table = pa.table({"y": [1, 2], "p": [1, 2], "day": days})
    pq.write_table(table, "d.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert folder.open(f'data "d.parquet" {{ derive g = month(day) }}; {SLICED}').labels["g"] == ["9999-12", "1500-01"]


def test_the_last_nanosecond_of_a_month_is_in_it(folder):
    frame = with_roles(pd.DataFrame({"day": [pd.Timestamp("2026-01-31 23:59:59.999999999")]}))
    assert folder.open(f'data "x" {{ derive g = month(day) }}; {SLICED}', frame=frame).labels["g"] == ["2026-01"]


@pytest.mark.parametrize(
    "column",
    [
        *(
            pd.PeriodIndex(["2026-01-05 03:04:05", "1961-08-31", "2026-04-01", None], freq=freq)
            for freq in ("M", "2M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "h", "min", "s", "ms")
        ),
        pd.PeriodIndex(["2026-01-05"], freq="D"),
        pd.IntervalIndex.from_breaks([0, 5, 10]),
        pd.IntervalIndex.from_tuples([(-np.inf, 0.5), None, (0.5, 2.0)], closed="left"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_periods_and_intervals_are_what_pandas_prints(folder, column):
    frame, labels = with_roles(pd.DataFrame({"g": column})), [None if pd.isna(x) else canonical(str(x)) for x in column]
    frame.to_parquet("d.parquet")
    table = pa.table(frame)
    kind = table["g"].type
    names = {"ARROW:extension:name": kind.extension_name, "ARROW:extension:metadata": kind.__arrow_ext_serialize__()}
    unregistered = table.set_column(0, pa.field("g", kind.storage_type, metadata=names), table["g"].chunk(0).storage)
    for each in (None, frame, frame.astype({"g": "category"}), unregistered):
        assert folder.open(f'data "d.parquet"; {SLICED}', frame=each).labels["g"] == labels


def test_ordered_categories_keep_their_order(folder):
    levels, cells = ["low", "unused", "mid", "high"], ["high", "high", "mid", "low"]
    frame = with_roles(pd.DataFrame({"g": pd.Categorical(cells, levels, ordered=True)}))
    frame.to_parquet("d.parquet", row_group_size=2)
    enum = pl.DataFrame({"g": pl.Series(cells, dtype=pl.Enum(levels))}).with_columns(y=1, p=2)

    def order(block="", column="g", frame=None):
        return folder.open(f'data "d.parquet" {{ {block} }}; {REGRESSION}; slice by {column}', frame=frame).table.labels

    assert order() == order(frame=frame) == order(frame=enum) == {"g": ("low", "mid", "high")}
    assert order('order g "mid"') == {"g": ("mid", "low", "high")}
    assert order('relabel g "low" as "z"; derive h = g', "h") == {"h": ("z", "mid", "high")}
    assert order(frame=frame.assign(g=frame.g.cat.as_unordered())) == {"g": ("high", "low", "mid")}
    enum.write_parquet("d.parquet")
    assert order() == {"g": ("low", "mid", "high")}
    frame[2:].to_parquet("d.parquet", use_dictionary=False)
    assert order() == {"g": ("low", "mid")}


@pytest.mark.parametrize(
    "labels",
    [
        ("JANUARY", "feb", "Apr.", "Sept", "December", "unknown"),
        ("มกราคม", "กุมภาพันธ์", "ธันวาคม"),
        ("ม.ค.", "ก.พ.", "มี.ค.", "มิ.ย.", "ธ.ค."),
        ("ธ.ค. 2568", "ม.ค. 2569", "ก.พ. 2569"),
        ("Nov-25", "Dec-25", "Jan-26", "Feb-26"),
        ("2025-Dec", "2026-Jan", "2026-Feb"),
        ("Jan 5", "Jan 12", "Feb 2"),
        ("Q4 2025", "Q1 2026"),
        ("Mon", "Thursday", "Fri", "Sun"),
        ("วันจันทร์", "อังคาร", "ศุกร์"),
        ("(-inf, 5]", "(5, 10]", "(10, 20]"),
        ("April", "Bob", "Eve", "Jan", "Zoe"),
    ],
)
def test_labels_that_have_an_order_of_their_own(folder, labels):
    lines = [f'1,1,"{label}"' for label in reversed(labels)]
    assert folder.read(SLICED, "y,p,g", *lines).table.labels["g"] == labels


def test_a_key_with_a_zone_is_an_instant(folder):
    instants = pa.array([datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (0, 7)])
    pq.write_table(pa.table({"t": instants, "y": [1, 2]}), "d.parquet")
    pq.write_table(pa.table({"t": instants.cast(pa.timestamp("s", "Asia/Bangkok")), "p": [1, 2]}), "j.parquet")
    assert folder.open(f'data "d.parquet" {{ join "j.parquet" on t }}; {REGRESSION}').predictions["m"] == [1, 2]


def workbook(cells, number_format="General", edits=()):
    """The cells are column g. `edits` are made to the XML, as other programs write what openpyxl does not."""
    book = openpyxl.Workbook()
    book.active.append(["y", "p", "g"])
    for row, cell in enumerate(cells, 2):
        book.active.append([1, 2, cell])
        book.active.cell(row, 3).number_format = number_format
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("d.xlsx", "w") as edited:
        for name in plain.namelist():
            text = plain.read(name).decode()
            for pattern, replacement in edits:
                text = re.sub(pattern, replacement, text)
            edited.writestr(name, text)
    return f'data "d.xlsx"; {SLICED}'


def share_strings():
    """Move the texts of d.xlsx to a table of their own, as Excel stores them."""
    with zipfile.ZipFile("d.xlsx") as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    texts = []

    def shared(cell):
        texts.append(f"<si>{cell[1]}</si>")
        return f't="s"><v>{len(texts) - 1}</v>'

    sheet, types = "xl/worksheets/sheet1.xml", "[Content_Types].xml"
    parts[sheet] = re.sub('(?s)t="inlineStr"><is>(.*?)</is>', shared, parts[sheet])
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{"".join(texts)}</sst>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
    parts[types] = parts[types].replace("</Types>", f"{entry}</Types>")
    with zipfile.ZipFile("d.xlsx", "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)


def test_a_workbooks_escapes(folder):
    cells = {"north_x000D_\n": "north", "a_x0009_b": "a\tb", "a_x005F_x0010_": "a_x0010_", "t_x0512_y": "t_x0512_y"}
    spec = workbook(cells, edits=[(">g<", ">g_x000D_<")])
    assert folder.open(spec).labels["g"] == list(cells.values())
    share_strings()
    assert folder.open(spec).labels["g"] == list(cells.values())


@pytest.mark.parametrize(
    "number_format, label",
    [
        *((number, "2026-01-05") for number in (14, 27, 31, 57, 71, 77, 81)),
        *((code, "2026-01-05") for code in ("ว ดดดด ปปปป", "[$-107041E]d mmm yy;@", "bbbb")),
        (79, "1104648:00:00"),
        *((each, "46027") for each in (59, 67, "#,##0 บาท", '0 "วัน"', "0.00E+00", "[Red]General")),
    ],
)
def test_a_workbooks_date_formats(folder, number_format, label):
    if isinstance(number_format, int):
        spec = workbook([46027], "0.00", [('<xf numFmtId="2"', f'<xf numFmtId="{number_format}"')])
    else:
        spec = workbook([46027], number_format)
    assert folder.open(spec).labels["g"] == [label]


def test_a_plain_number_among_cells_that_are_formatted_as_percentages(folder):
    def spec(last):
        workbook([0.15, 0.075, last], "0%", [('r="C4" s="1"', 'r="C4"')])
        return 'data "d.xlsx" { missing "-999" }; task regression; target y; model t = id3 { features g }'

    assert "percentage among plain numbers" in folder.refusal(spec(12))
    assert folder.open(spec(0.12)).numbers["g"] == [0.15, 0.075, 0.12]
    assert folder.open(spec(-999)).numbers["g"] == [0.15, 0.075, None]


def test_formulas_whose_stored_zeros_stand_in_for_results(folder):
    formulas, zeros = ["=A2-1", "=A3-1"], (r"</f><v ?(/>|></v>)", "</f><v>0</v>")
    assert re.search(r"(?s)never calculated.*d\.xlsx:2", folder.refusal(workbook(formulas, edits=[zeros])))
    assert folder.open(workbook(formulas, edits=[zeros, (' fullCalcOnLoad="1"', "")])).labels["g"] == ["0", "0"]
    assert folder.open(workbook(formulas, edits=[zeros, ("3-1</f><v>0", "3</f><v>1")])).labels["g"] == ["0", "1"]
    assert folder.open(workbook(formulas, edits=[zeros]).replace("by g", "by y")).truth == [1, 1]
