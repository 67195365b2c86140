"""Specs that would judge nothing, and cells that must stay out of the record."""

import pytest

from tests.data.folders import BINARY, MULTICLASS, REGRESSION

WRONG = "task multiclass; target y; model m { prediction p; invalid as wrong }"


def said(read):
    return " ".join(message for _, message in read.findings)


@pytest.mark.parametrize(
    ("block", "model"),
    [
        ("", "prediction Y"),
        ("derive a = Y; derive b = A", "score b"),
        ("derive a = if(y == 1, 1, 0)", "prediction a"),
        ("", 'prediction y; from "d.csv" on id'),
    ],
)
def test_the_truth_under_another_name_is_no_prediction(folder, block, model):
    spec = f"task binary; target y; positive 1; model m {{ {model} }}"
    assert "under another name" in folder.refuse(spec, "id,y,p", "a,1,1", "b,0,0", block=block)


def test_a_perfect_model_is_not_the_truth(folder):
    folder.write("m.csv", "id,y", "a,1", "b,0")
    spec = f'{BINARY}; model n {{ prediction y; from "m.csv" on id }}; model o {{ prediction Y }}'
    assert len(folder.read(spec, "id,y,p,Y", "a,1,1,1", "b,0,0,0").predictions) == 3


@pytest.mark.parametrize(
    ("scores", "refused"),
    [((500, 700), True), ((1, 5), True), ((-9, -2), True), ((-2, 3), False), ((0.7, 9), False), ((1, 1), False)],
)
def test_a_probability_s_threshold_on_another_scale(folder, scores, refused):
    spec = "task binary; target y; positive 1; model m { score s; threshold 0.5 }"
    lines = ["y,s", f"0,{scores[0]}", f"1,{scores[1]}"]
    if refused:
        assert f"from {scores[0]} to {scores[1]}" in folder.refuse(spec, *lines)
    else:
        assert folder.read(spec, *lines).scores["m"] == list(scores)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("block", "rest", "found"),
    [
        ('join "j.csv" on id', BINARY, True),
        ("", BINARY.replace("p }", 'p; from "j.csv" on id }'), True),
        ('join "j.csv" on id', f"{BINARY}; cluster id", False),
        ('join "j.csv" on id; where visit == 0', BINARY, False),
        (
            'join "j.csv" on id; derive q = p * visit > 0',
            BINARY.replace("p }", "q }").replace("ve 1", 've "true"'),
            False,
        ),
    ],
)
def test_one_answer_joined_to_many_rows(folder, block, rest, found):
    folder.write("j.csv", "id,p", *(f"{n},{n % 2}" for n in range(40)))
    truth = ["true", "false"] if "true" in rest else [1, 0]
    lines = (f"{n},{visit},{truth[n % 2]}" for visit in range(3) for n in range(40))
    read = folder.read(rest, "id,visit,y", *lines, block=block)
    assert ("at most 40 answers, which the key id spreads over 120 rows" in said(read)) == found
    assert ("shared_output" in read.codes) == found


@pytest.mark.parametrize("others", [0, 1500])
@pytest.mark.parametrize(
    ("condition", "found"), [('c == "UK"', True), ('c != "UK"', True), ('c in ("UK", "uk")', False)]
)
def test_a_condition_that_misses_another_spelling(folder, condition, found, others):
    lines = ["c,y,p", "UK,1,1", "uk,1,0", "uk,0,0", *(f"c{n},0,0" for n in range(others))]
    assert ('misses "uk" on 2 of' in said(folder.read(BINARY, *lines, block=f"where {condition}"))) == found


@pytest.mark.parametrize(
    ("answer", "rows", "option", "shown"),
    [
        ("ring Ann", 4, "", False),
        ("ring Ann", 5, "", True),
        ("ring Ann", 1, "report { min_rows 1 }", True),
        ("ring Ann", 9, "report { min_rows 10 }", False),
        ("refund Ann", 1, "", False),
        ("refund7", 1, "", False),
        ("refnud", 1, "", True),
        ("Refund.", 1, "", True),
    ],
)
def test_which_stray_answers_are_quoted(folder, answer, rows, option, shown):
    read = folder.read(f"{WRONG}; {option}", "y,p", "refund,refund", "other,other", *[f"other,{answer}"] * rows)
    assert f"no class on {rows} of" in said(read)
    assert (answer in said(read)) == shown


def test_no_other_finding_quotes_one_person_s_cell(folder):
    lines = ["mail,name,y,p", *["x,x,1,2", "z,z,3,2"] * 30, "anna@example.org,Bo Li,1,1", "x,bo li,2,2"]
    spec = f"{REGRESSION}; model t = id3 {{ features name }}"
    read = folder.read(spec, *lines, block='where mail != "ann@example.org"')
    assert sorted(read.codes) == ["similar_labels", "unknown_label"]
    assert "anna" not in said(read)
    assert "Bo Li" not in said(read)


@pytest.mark.parametrize(
    "grouping", ["slice by id", "stability by a { columns id }", "require accuracy > 0.5 in each id"]
)
def test_a_grouping_that_names_rows_is_refused(folder, grouping):
    lines = ["id,a,y,p,k", *(f"u{n},{n % 2},x,x,2" for n in range(50))]
    assert "50 rows into 50 groups" in folder.refuse(f"{MULTICLASS}; {grouping}", *lines)
    for rest, rows in (("", lines[:-1]), ("count k", lines), ("report { min_rows 1 }", lines)):
        assert folder.read(f"{MULTICLASS}; {grouping}; {rest}", *rows).rows[3] == len(rows) - 1


def test_so_are_columns_that_name_rows_together(folder):
    lines = ["a,b,y,p", *(f"{n // 8},{n % 8},x,x" for n in range(64))]
    assert "64 groups" in folder.refuse(f"{MULTICLASS}; require accuracy > 0.5 in each a and b", *lines)
