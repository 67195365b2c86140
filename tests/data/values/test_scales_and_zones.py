"""A number or a date in the spec means what the cells beside it mean, or the run stops."""

from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pytest

from evalspec.data.load import open_table
from evalspec.data.new_rows import case_rows, read_new_rows
from evalspec.diagnostics import DataError, SpecError
from tests.data.folders import REGRESSION

RATES = [0.15, 0.08, 0.003]
LEARNER = "task regression; target y; model t = id3 { features rate }"


def save(folder, name, rates=RATES):
    """In percent: by a sign in text, and by a format in a workbook."""
    if name.endswith(".csv"):
        folder.write(name, "y,p,rate", *(f"{row},1,{100 * rate:g}%" for row, rate in enumerate(rates)))
    else:
        book = openpyxl.Workbook()
        book.active.append(["y", "p", "rate"])
        for row, rate in enumerate(rates):
            book.active.append([row, 1, rate])
            book.active.cell(row + 2, 3).number_format = "0.0%"
        book.save(name)
    return folder.path / name


@pytest.fixture(params=["d.csv", "d.xlsx"])
def data(folder, request):
    return f'data "{save(folder, request.param).name}"'


@pytest.mark.parametrize(
    "block, says",
    [
        ("where rate < 12", "12% or 1200%"),
        ("where 12 < rate", "12%"),
        ("where rate > -5", "-5%"),
        ("where rate < 1", "1% or 100%"),
        ("where rate < 0.5", "0.5% or 50%"),
        ("where rate not in (8, 9)", "8%"),
        ("derive r = rate; where r != 8", "8%"),
        ("where abs(rate - p) < 5", "5%"),
        ("where if(y > 0, rate, 12) > 0", "12%"),
        ("derive left = 100 - rate; where left > 0", "100%"),
        ('where cut(rate, 5, 10) != "< 5"', "10%"),
        ('relabel rate "none" as "0"; where rate < 12', "12%"),
        ("derive share = rate / 100; where share > 0", "divided by 100 already"),
    ],
)
def test_a_bare_number_beside_percentages_is_refused(folder, data, block, says):
    assert says in folder.refusal(f"{data} {{ {block} }}; {REGRESSION}")


@pytest.mark.parametrize(
    "condition",
    ["rate < 12%", "rate < 0.12", "-rate > -12%", "rate * 100 < 12", "1 + rate < 1.12", "rate > 0 and rate != 15%"],
)
def test_numbers_on_the_columns_scale(folder, data, condition):
    assert folder.open(f"{data} {{ where {condition} and rate < 150% }}; {REGRESSION}").truth == [1, 2]


def test_a_percentage_beside_plain_numbers(folder):
    assert "leave out the sign" in folder.refuse(REGRESSION, "y,p", "1,15", "2,8", block="where p > 12%")
    assert folder.read(REGRESSION, "y,p", "1,.15", "2,.08", block="where p > 12%").truth == [1]


def test_a_column_of_bare_numbers_beside_one_in_percent(folder):
    assert "p / 100" in folder.refuse(REGRESSION, "y,p", "12%,11.5", "8%,9")
    assert folder.read(REGRESSION, "y,p", "12%,.115", "8%,.09").truth == [0.12, 0.08]
    assert "cap / 100" in folder.refuse(REGRESSION, "y,p,rate,cap", "1,1,15%,12", block="where rate < cap")


def test_derived_columns_that_nothing_uses(folder):
    chain = "; ".join(f"derive d{n + 1} = abs(d{n})" for n in reversed(range(600)))
    block = f"derive a = abs(B); derive b = abs(A); derive d0 = p; {chain}"
    assert folder.read(REGRESSION, "y,p", "1%,2%", block=block).truth == [0.01]


def test_thresholds_and_limits_in_percent(folder, data):
    scored = f"{data} {{ where y < 2 }}; task binary; target y; positive 1; model m {{ score rate; threshold 12%s }}"
    assert "12%" in folder.refusal(scored % "")
    assert folder.open(scored % "%").scores["m"] == RATES[:2]
    judged = f"{data} {{ derive q = rate + 1% }}; task regression; target rate; model m {{ prediction q }}"
    assert "2%" in folder.refusal(f"{judged}; require mae <= 2")
    assert folder.open(f"{judged}; require mae <= 2%").truth == RATES


def test_markers_in_percent(folder):
    for name in ("d.csv", "d.xlsx"):
        save(folder, name, [0.15, -9.99])
        table = folder.open(f'data "{name}" {{ missing "-999.0%" }}; {LEARNER}')
        assert table.numbers["rate"] == [0.15, None]
    assert '`missing "-999%"`' in folder.refusal(f'data "d.csv" {{ missing "-999" }}; {LEARNER}')
    assert folder.open(f'data "d.csv" {{ missing "-999", "-999%" }}; {LEARNER}').numbers["rate"] == [0.15, None]


def test_cases_and_new_rows_in_percent(folder, data):
    def case(value):
        with open_table(spec := folder.spec(f"{data}; {LEARNER}; predict {{ rate {value} }}")) as table:
            return case_rows(spec, table).numbers["rate"].tolist()

    assert case("12%") == case("0.12") == [0.12]
    with pytest.raises(DataError, match="12%"):
        case("12")
    with open_table(spec := folder.spec(f"{data}; {LEARNER}")) as table:
        for name in ("new.csv", "new.xlsx"):
            assert read_new_rows(spec, table, save(folder, name)).numbers["rate"].tolist() == RATES
        with pytest.raises(DataError, match="in the training data"):
            read_new_rows(spec, table, folder.write("plain.csv", "rate", "12"))


ZONED = ["2025-12-31T22:00:00-05:00", "2026-01-01T05:00:00+07:00", "2026-01-01 00:00:00Z"]


@pytest.mark.parametrize("options", ["", 'missing "NA"', 'date_format "%d/%m/%Y"'])
@pytest.mark.parametrize(
    "block, kept",
    [
        ('where t >= "2026-01-01T00:00:00Z"', [0, 2]),
        ('where "2026-01-01T07:00+07:00" > t', [1]),
        ('where t == "2026-01-01T07:00:00+07:00"', [2]),
        ('derive start = "2026-01-01T00:00Z"; derive u = t; where u > start', [0]),
        ('where t >= "2026-01-01T00:00:00"', [1, 2]),
        ('derive end = "2026-01-01"; where t <= end and t >= end', [1, 2]),
    ],
)
def test_a_limit_with_a_zone_is_an_instant_and_one_without_is_a_clock(folder, options, block, kept):
    lines = [f"{row},0,{time}" for row, time in enumerate(ZONED)]
    assert folder.read(REGRESSION, "y,p,t", *lines, block=f"{options}; {block}").truth == kept


def test_typed_times_and_zones(folder):
    def kept(limit, zone):
        times = pa.array([datetime(2025, 12, 31, 20, tzinfo=UTC), datetime(2026, 1, 1, 1, tzinfo=UTC)])
        frame = pa.table({"y": [0, 1], "p": [0, 0], "t": times.cast(pa.timestamp("s", zone))})
        return folder.open(f'data "x" {{ missing "NA"; where t >= "{limit}" }}; {REGRESSION}', frame=frame).truth

    assert kept("2026-01-01T00:00Z", "Asia/Bangkok") == kept("2026-01-01", None) == [1]
    assert kept("2026-01-01", "Asia/Bangkok") == [0, 1]
    with pytest.raises(DataError, match="not a time with a zone"):
        kept("2026-01-01T00:00Z", None)


@pytest.mark.parametrize("cell", ["2026-01-01 05:00", "2026-01-01"])
def test_a_cell_without_a_zone_is_no_instant(folder, cell):
    refusal = folder.refuse(
        REGRESSION, "y,p,t", f"0,0,{ZONED[0]}", f"1,0,{cell}", block='where t > "2020-01-01T00:00Z"'
    )
    assert "d.csv:3" in refusal
    assert "leave the zone out" in refusal


def test_midnight_is_its_day_as_a_label_but_not_as_a_limit(folder):
    lines = ["y,p,t", "0,0,2026-01-02 00:00:00", "1,0,2026-01-02 09:00:00", "2,0,2026-01-02"]
    for condition in ('t <= "2026-01-02 00:00:00"', 't == "2026-01-02 00:00:00"', 't == "2026-01-02"'):
        assert folder.read(REGRESSION, *lines, block=f"where {condition}").truth == [0, 2]
    day_first = 'date_format "%Y-%d-%m %H:%M:%S"; where month(t) == "2026-02"'
    assert folder.read(REGRESSION, *lines[:3], block=day_first).truth == [0, 1]


def test_a_zone_in_a_declared_format(folder):
    block = 'date_format "%d/%m/%Y %H:%M %z"; where t < "01/01/2026 00:00 +0000"'
    lines = ["0,0,31/12/2025 22:00 -0500", "1,0,01/01/2026 05:00 +0700"]
    assert folder.read(REGRESSION, "y,p,t", *lines, block=block).truth == [1]


def test_buddhist_years_are_not_compared_with_common_ones(folder):
    lines, block = ["y,p,t", "0,0,31/12/2568", "1,0,05/01/2569"], 'date_format "%d/%m/%Y"; where t >= '
    assert "Buddhist" in folder.refuse(REGRESSION, *lines, block=block + '"2026-01-01"')
    assert folder.read(REGRESSION, *lines, block=block + '"2569-01-01"').truth == [1]


@pytest.mark.parametrize(
    "date", ["2026-01-01", "2026-12-31", "31/12/2026", "1/1/2569", "2026/1/5", "2026-03", "01/02/26"]
)
@pytest.mark.parametrize("block", ["where t >= {}", "derive age = t - {} + 1", "where t in (1, {})"])
def test_a_date_without_quotes_is_refused(folder, date, block):
    for written in (date, date.replace("-", " - ")):
        with pytest.raises(SpecError, match=f'put it in quotes: "{date}"'):
            folder.spec(f'data "d.csv" {{ {block.format(written)} }}; {REGRESSION}')


@pytest.mark.parametrize("arithmetic", ["2026 - 10", "2026 - p - 1", "p / 12 / 30 / 2000", "1 / 2 / 10"])
def test_arithmetic_that_is_no_date(folder, arithmetic):
    assert folder.read(REGRESSION, "y,p", "9999,1", block=f"where y > {arithmetic}").truth == [9999]


def test_a_workbook_in_percent_stacked_with_bare_numbers(folder):
    folder.save("a.xlsx", ["y", "p"], [0.12, 0.1], [0.3, 0.25])
    book = openpyxl.load_workbook(folder.path / "a.xlsx")
    for cell in (*book.active[2], *book.active[3]):
        cell.number_format = "0%"
    book.save(folder.path / "a.xlsx")
    spec = f'data "a.xlsx", "b.csv"; {REGRESSION}'
    folder.write("b.csv", "y,p", "12,11")
    assert "bare numbers up to 12" in folder.refusal(spec)
    folder.write("b.csv", "y,p", "0.12,0.11")
    assert folder.open(spec).truth == [0.12, 0.3, 0.12]
