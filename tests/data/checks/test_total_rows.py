"""Totals are found by their sums, wherever they are, and ordinary rows are left alone."""

import numpy as np
import pytest

from evalspec.data.checks.total_rows import stretches_of, totals_among
from tests.data.folders import BINARY, FORMATS, MULTICLASS, REGRESSION

EAST = [["East", 10, 14], ["East", 12, 9], ["East", 11, 13]]
WEST = [["West", 9, 12], ["West", 13, 10], ["West", 10, 13]]
NORTH = [["North", 12, 10], ["North", 11, 14], ["North", 10, 12]]
DRAWS = {
    "ratings": lambda draw, rows: draw.integers(1, 6, rows),
    "rare counts": lambda draw, rows: draw.poisson(0.7, rows),
    "bursts": lambda draw, rows: draw.negative_binomial(0.5, 0.1, rows),
    "signed": lambda draw, rows: draw.integers(-3, 4, rows),
    "hundreds": lambda draw, rows: 100 * np.ceil(draw.pareto(1.5, rows)),
    "prices": lambda draw, rows: np.round(draw.lognormal(4, 1, rows), 2),
}


def totals(*columns):
    stretches = stretches_of(0, [np.asarray(column, float) for column in columns], np.ones(len(columns[0]), bool), {})
    return [each.start for each in totals_among(stretches[0])]


def ordinary(kind, draw, rows):
    truth = DRAWS[kind](draw, rows)
    return truth, np.where(draw.random(rows) < 0.5, truth, DRAWS[kind](draw, rows))


def total(label, rows):
    return [label, sum(row[1] for row in rows), sum(row[2] for row in rows)]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("above", [False, True])
def test_a_subtotal_needs_no_name(folder, kind, above):
    group = [total("x", WEST), *WEST] if above else [*WEST, total("x", WEST)]
    folder.save(f"d.{kind}", ["region", "y", "p"], *EAST, *group, *NORTH)
    line = (4 if above else 7) + (not kind.startswith(("jsonl", "parquet")))
    assert f"d.{kind}:{line}" in folder.refusal(f'data "d.{kind}"; {REGRESSION}')


def test_filtering_some_totals_does_not_hide_the_others(folder):
    rows = [*EAST, total("Subtotal", EAST), *WEST, total("Subtotal", WEST), total("Total", EAST + WEST)]
    folder.save("d.csv", ["region", "y", "p"], *rows)
    assert "d.csv:10" in folder.refusal(f'data "d.csv" {{ where region != "Subtotal" }}; {REGRESSION}')
    assert "d.csv:5" in folder.refusal(f'data "d.csv" {{ where region != "Total" and y > 10 }}; {REGRESSION}')
    assert folder.open(f'data "d.csv" {{ where y < 30 }}; {REGRESSION}').rows == (9, 3, 0, 6)


@pytest.mark.usefixtures("small_pieces")
def test_a_sum_reaches_across_pieces(folder):
    draw = np.random.default_rng(0)
    groups = [[["a", *pair] for pair in draw.integers(10, 99, (70, 2)).tolist()] for _ in range(3)]
    folder.save("d.csv", ["g", "y", "p"], *(row for group in groups for row in (*group, total("a", group))))
    refusal = folder.refusal(f'data "d.csv"; {REGRESSION}')
    assert "d.csv:72" in refusal
    assert "2 more rows" in refusal


def test_a_total_of_rounded_numbers(folder):
    assert "d.csv:5" in folder.refuse(REGRESSION, "g,y,p", "a,1.33,2.67", "b,1.33,3.67", "c,4.33,1.67", "Sum,7,8")


def test_a_total_of_rows_that_have_since_been_removed(folder):
    lines = ["g,y,p", "a,10,14", "b,12,9", "c,11,13"]
    assert "d.csv:5" in folder.refuse(REGRESSION, *lines, "Total,250,240")
    assert folder.read(REGRESSION, *lines, "d,250,240").rows[3] == 4


def test_the_margins_of_a_crosstab(folder):
    lines = [
        "y,p,k",
        "a,a,30",
        "a,b,4",
        "a,All,34",
        "b,a,7",
        "b,b,21",
        "b,All,28",
        "All,a,37",
        "All,b,25",
        "All,All,62",
    ]
    assert "total row" in folder.refuse(f"{MULTICLASS}; count k", *lines)


@pytest.mark.parametrize("label", ["Average", "All", "Total Recall", "รวมมิตร", ""])
@pytest.mark.parametrize("place", [0, 4, 9])
def test_a_label_alone_makes_no_total(folder, label, place):
    lines = [",".join(map(str, row)) for row in EAST + WEST + NORTH]
    lines.insert(place, f"{label},14,17")
    assert folder.read(REGRESSION, "g,y,p", *lines).rows[3] == 10
    assert folder.read(BINARY, "g,y,p", "a,1,0", "b,0,0", f"{label},1,1").rows[3] == 3


def test_a_label_on_a_row_near_the_mean_makes_no_total(folder):
    assert folder.read(REGRESSION, "g,y,p", "a,300,300", "b,302,301", "c,299,300", "Average,301,300").rows[3] == 4


def test_series_in_which_every_number_is_a_sum():
    fibonacci = [1, 2]
    while len(fibonacci) < 40:
        fibonacci.append(sum(fibonacci[-2:]))
    for series in (fibonacci, fibonacci[:8], [2**n for n in range(50)], [1, 2, 3] * 50, list(range(1, 200))):
        assert not totals(series, series)
        assert not totals(series[::-1], [1.1 * number for number in series[::-1]])


@pytest.mark.parametrize("kind", DRAWS)
def test_ordinary_numbers_raise_no_alarm(kind):
    draw = np.random.default_rng(0)
    assert not any(totals(*ordinary(kind, draw, rows)) for rows in (6, 12, 60, 1000) for _ in range(12))


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("label", ["Total", "Grand Total", "East Total", "Sum", "ยอดรวม"])
def test_a_total_at_either_end_need_not_add_up(folder, kind, label):
    odd, spec = [label, 14, 17], f'data "d.{kind}"; {REGRESSION}'
    for rows, line in (([*EAST, *WEST, odd], 8), ([odd, *EAST, *WEST], 2)):
        folder.save(f"d.{kind}", ["g", "y", "p"], *rows)
        assert f"d.{kind}:{line}" in folder.refusal(spec)
    folder.save(f"d.{kind}", ["g", "y", "p"], *EAST, odd, *WEST)
    assert folder.open(spec).rows[3] == 7


def test_a_brand_called_total_is_data_even_in_the_last_row(folder):
    draw = np.random.default_rng(0)
    for _ in range(10):
        brands = [*draw.choice(["Shell", "Total", "PTT"], 59), "Total"]
        lines = map("{},{},{}".format, brands, *ordinary("ratings", draw, 60))
        assert folder.read(REGRESSION, "g,y,p", *lines).rows[3] == 60


def test_subtotals_that_no_longer_add_up_still_stand_out(folder):
    rows = [*EAST, ["Subtotal", 35, 39], *WEST, ["Subtotal", 41, 40]]
    folder.save("d.csv", ["g", "y", "p"], *rows)
    assert "d.csv:5" in folder.refusal(f'data "d.csv"; {REGRESSION}')


def test_a_rounded_mean(folder):
    assert "d.csv:5" in folder.refuse(REGRESSION, "g,y,p", "a,1,2", "b,4,5", "c,5,1", "Average,3.3,2.7")


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_named_subtotal_of_small_numbers_far_from_both_ends(folder, kind):
    draw = np.random.default_rng(0)
    rows = [["a", *pair] for pair in draw.integers(1, 4, (300, 2)).tolist()]
    folder.save(f"d.{kind}", ["g", "y", "p"], *rows[:150], total("East Total", rows[147:150]), *rows[150:])
    assert f"d.{kind}:152" in folder.refusal(f'data "d.{kind}"; {REGRESSION}')


def test_a_last_row_of_sums_is_found_however_small():
    draw = np.random.default_rng(0)
    tables = [[np.append(column, column.sum()) for column in ordinary("signed", draw, 30)] for _ in range(30)]
    assert all(30 in totals(*table) for table in tables if table[0][-1] and table[1][-1])


def test_free_text_that_mentions_totals_is_data(folder):
    draw = np.random.default_rng(0)
    texts = [f"all in all a total bore {number}" for number in range(200)]
    lines = map("{},{},{}".format, texts, *ordinary("bursts", draw, 200))
    assert folder.read(REGRESSION, "review,y,p", *lines).rows[3] == 200
