import csv
import io
import random
from pathlib import Path

import pytest

from evalspec.data import arrow, spreadsheet


def to_csv(columns):
    return spreadsheet.to_csv({name: arrow.from_texts(cells) for name, cells in columns.items()}).decode()


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.fixture
def learner(write):
    def make(*statements, task='binary; positive "=yes"'):
        write("d.csv", "x,y", *["a,=yes"] * 3, *["b,ไม่"] * 2)
        write("new.csv", "id,x", "007,b", "@SUM(A1),a")
        write("s.eval", f'data "d.csv"; task {task}; target y; model t = id3 {{ features x }}', *statements)

    return make


def test_the_files_columns_are_kept_beside_the_answers(learner, command):
    learner()
    done = command("predict s.eval new.csv")
    assert done.status == 0
    # A leaf's probability is (rows of the class + 1) / (rows + 2).
    assert rows(done.out) == [
        ["id", "x", "prediction", "probability"],
        ["007", "b", "ไม่", "0.25"],
        ["'@SUM(A1)", "a", "'=yes", "0.8"],
    ]
    command("predict s.eval new.csv --out answers/a.csv")
    assert Path("answers/a.csv").read_bytes() == done.out.encode("utf-8-sig")


def test_each_class_gets_a_probability(learner, command):
    learner(task="multiclass")
    assert rows(command("predict s.eval new.csv").out)[0][2:] == ["prediction", "probability_=yes", "probability_ไม่"]


def test_a_regression_answers_in_numbers(write, command):
    write("d.csv", "x,y", "a,-1", "a,-2", "b,4")
    write("s.eval", 'data "d.csv"; task regression; target y; model t = id3')
    assert [row[-1] for row in rows(command("predict s.eval d.csv").out)] == ["prediction", "-1.5", "-1.5", "4.0"]


def test_a_column_called_prediction_is_not_lost(learner, write, command):
    learner()
    write("new.csv", "x,Prediction,input_Prediction", "c,old,older")
    done = command("predict s.eval new.csv")
    header, row = rows(done.out)
    assert header[:4] == ["x", "input_input_Prediction", "input_Prediction", "prediction"]
    assert row[:4] == ["c", "old", "older", "'=yes"]
    assert done.err.startswith("note: ")  # the tree has no branch for c


def test_one_of_several_learners_must_be_named(learner, command):
    learner("model simplest = majority")
    assert command("predict s.eval new.csv") == command("predict s.eval new.csv --model t")
    learner("model simplest = majority", "model other = c45")
    assert "--model: t, simplest, other" in command("predict s.eval new.csv").err
    assert 'did you mean "simplest"' in command("predict s.eval new.csv --model simplst").err
    assert [row[2] for row in rows(command("predict s.eval new.csv --model simplest").out)[1:]] == ["'=yes"] * 2


@pytest.mark.parametrize("name", ["new.csv", "d.csv", "s.eval"])
def test_no_input_is_overwritten(name, learner, command, snapshot):
    learner()
    before = snapshot(".")
    assert command(f"predict s.eval new.csv --out {name}").status == 2
    assert snapshot(".") == before


@pytest.mark.parametrize(
    "cell", ["=1+1", "+a", "-1+1", "@a", " =a", "\t=a", "\r=a", "＝a", "-", "\u3000=a", "\x1f=a", "-inf"]
)
def test_a_formula_stays_text(cell):
    assert rows(to_csv({cell: [cell]})) == [[f"'{cell}"]] * 2


@pytest.mark.parametrize("cell", ["-5", "+1.5e-3", "-1,5", "a=b", 'a,"b"\nc', "a\rb", ""])
def test_other_cells_are_unchanged(cell):
    assert rows(to_csv({"x": [cell], "y": ["1"]})) == [["x", "y"], [cell, "1"]]


def test_a_cell_that_another_separator_would_split_is_quoted():
    assert to_csv({"x": ["a;=1+1"]}) == '"x"\n"a;=1+1"\n'


@pytest.mark.parametrize("seed", range(20))
def test_the_csv_module_writes_the_same(seed, monkeypatch):
    monkeypatch.setattr(spreadsheet, "_CELLS_AT_ONCE", 12)
    draw = random.Random(seed)
    marks = ["a", "1", "ไ", " ", ",", '"', "\n", *([";", "\r"] if seed % 2 else [])]
    table = [["x", "y", "z"], *(["".join(draw.choices(marks, k=draw.randrange(4))) for _ in "xyz"] for _ in range(30))]
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n", quoting=csv.QUOTE_ALL if seed % 2 else csv.QUOTE_MINIMAL).writerows(table)
    assert to_csv({name: cells for name, *cells in zip(*table, strict=True)}) == expected.getvalue()


def test_decimal_commas_become_points_like_those_of_the_answers(write, command):
    write("d.csv", "age;kind;y", "20,5;1,5;1", "30;1,5;1", "60,5;2,5;2,5", "70;2,5;2,5")
    write("new.csv", "age;kind;size;note", "60,5;2,5;-,5;1,2", "?;1,5;3;so, so")
    data = 'data "d.csv" { decimal ","; missing "?" }'
    write("s.eval", data, "task regression; target y; model t = id3 { nominal kind }; validate training")
    assert [row[:4] for row in rows(command("predict s.eval new.csv").out)[1:]] == [
        ["60.5", "2,5", "-.5", "1,2"],
        ["?", "1,5", "3", "so, so"],
    ]


def test_a_total_row_gets_no_answer(learner, write, command):
    learner()
    write("new.csv", "id,x,size", "r1,a,1", "r2,b,2", "Total,,3")
    done = command("predict s.eval new.csv")
    assert (done.status, done.out) == (2, "")
    assert "total row" in done.err
    assert "new.csv:4" in done.err
    assert "where" not in done.err


def test_csv_is_not_written_under_another_formats_name(learner, command):
    learner()
    assert "--out a.csv" in command("predict s.eval new.csv --out a.xlsx").err
    assert not Path("a.xlsx").exists()
