"""A glob reads the files that hold the table, each once."""

import hashlib

import pytest

from evalspec.api import input_files
from evalspec.data.files import line_ends
from tests.data.folders import BINARY

ROWS = ["id,y,p", *(f"{n},{n % 2},1" for n in range(20))]


def paths(folder, statement):
    return [file.path for file in folder.open(f"data {statement}; {BINARY}").table.files]


def test_leftovers_are_read_only_when_spelled(folder):
    names = ["a.csv", "_day=1/a.csv", "_old.csv", ".a.csv", "~$a.csv", "_temporary/0/a.csv", ".staging/a.csv"]
    for name in names:
        folder.write(f"_job/{name}", *ROWS[:3])
    assert paths(folder, '"_job/**/*.csv"') == ["_job/_day=1/a.csv", "_job/a.csv"]
    assert paths(folder, '"_job/_*.csv"') == paths(folder, '"_job/_old.csv"') == ["_job/_old.csv"]
    assert paths(folder, '"_job/_temporary/*/*.csv"') == ["_job/_temporary/0/a.csv"]
    assert "passes over" in folder.refusal(f'data "*/a.csv"; {BINARY}')


def test_the_order_is_that_of_the_paths_with_forward_slashes(folder):
    names = ["B/d.csv", "a-b/d.csv", "a/d.csv", "a0/d.csv", "f/d.csv", "e\u0301/d.csv"]
    for name in names:
        folder.write(name, *ROWS[:3])
    assert paths(folder, '"*/d.csv"') == names
    assert input_files(folder.spec(f'data "*/d.csv"; {BINARY}')) == [folder.path / name for name in names]


@pytest.mark.parametrize(("kind", "mark"), [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json")])
@pytest.mark.parametrize("glob", ["t", "t/**/*.parquet", "t/data/day=1/*", "*/*/*/*.parquet"])
def test_a_table_with_a_log_is_refused(folder, kind, mark, glob):
    folder.write(f"t/{mark}", "{}")
    (folder.path / "t/data/day=1").mkdir(parents=True)
    folder.save("t/data/day=1/a.parquet", ["y", "p"], [1, 1])
    assert kind in folder.refusal(f'data "{glob}"; {BINARY}')
    assert paths(folder, '"t/data/day=1/a.parquet"')


@pytest.mark.parametrize("copy", ["d (1).csv", "d.csv.gz"])
def test_a_copy_is_refused_unless_told_apart(folder, copy):
    for rows in (ROWS[:-1], ROWS):
        folder.write("d.csv", *rows)
        folder.write(copy, *rows)
        assert len(paths(folder, '"d*"' if len(rows) <= 20 else '"d*" into file')) == 2
    assert copy in folder.refusal(f'data "d*"; {BINARY}')
    assert "training rows" in folder.refusal(f'data "d.csv"; {BINARY}; model t = majority; validate on "{copy}"')


@pytest.mark.parametrize("name", ["a.csv", "z.csv"])
def test_other_line_ends_make_no_other_file(folder, name):
    folder.write("d.csv", *ROWS)
    folder.write(name, *(f"{row}\r" for row in ROWS))
    assert "is a copy of" in folder.refusal(f'data "*.csv"; {BINARY}')
    folder.write(name, *(f"{row}\r" for row in (ROWS[0], *ROWS[:0:-1])))
    assert len(paths(folder, '"*.csv"')) == 2


def test_one_label_for_both_copies_does_not_tell_them_apart(folder):
    folder.write("a.csv", *ROWS)
    folder.write("b.csv", *ROWS)
    assert "copy" in folder.refusal(f'data "a.csv" as "x", "b.csv" as "x" into file; {BINARY}')


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["in/2025/d.csv", "in/2026/d.csv"], ("2025/d", "2026/d")),
        (["in/d.csv", "in/d.txt"], ("d.csv", "d.txt")),
        (["in/2025/a.csv", "in/2026/b.csv"], ("a", "b")),
    ],
)
def test_files_of_one_name_get_labels_of_their_own(folder, names, labels):
    for name in names:
        folder.write(name, *ROWS[:3])
    assert folder.open(f'data "in/**" into file; {BINARY}; slice by file').table.labels["file"] == labels


@pytest.mark.parametrize(("pinned", "found", "line"), [("\n", "\r\n", "-text"), ("\r\n", "\n", "text eol=crlf")])
def test_a_pin_that_line_ends_broke_says_so(folder, monkeypatch, pinned, found, line):
    monkeypatch.setattr(line_ends, "_CHUNK", 7)
    pin = f'sha256 "{hashlib.sha256(pinned.join(ROWS).encode()).hexdigest()}"'
    assert f"`*.csv {line}` to .gitattributes" in folder.refuse(BINARY, found.join(ROWS).encode(), block=pin)
    assert "line ends" not in folder.refuse(BINARY, found.join(ROWS[:-1]).encode(), block=pin)
