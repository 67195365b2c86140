import pytest

from tests.data.folders import BINARY, MULTICLASS, REGRESSION

LENIENT = "task binary; target y; positive yes; model m { prediction p; invalid as wrong }"


def test_labels_are_text_with_two_spellings_merged(folder):
    read = folder.read(MULTICLASS, "y,p", *(f"{y},1" for y in ["10", "01", "1.00", "1.10", "1.1", "NA", "True", "9"]))
    assert read.truth == ["10", "01", "1", "1.10", "1.1", "NA", "true", "9"]
    assert read.classes == ["01", "1", "1.1", "1.10", "9", "10", "NA", "true"]


def test_whole_numbers_with_a_decimal_comma(folder):
    assert folder.read(BINARY, "y;p", "1,0;1", "0,00;0", block='decimal ","').truth == ["1", "0"]


def test_classes_set_the_order_and_the_allowed_labels(folder):
    assert folder.read(f"{MULTICLASS}; classes c, b, a", "y,p", "a,c", "b,b").classes == ["c", "b", "a"]
    assert "d.csv:3" in folder.refuse(f"{MULTICLASS}; classes a, c, d", "y,p", "a,a", "b,a")


@pytest.mark.parametrize(
    "lines, classes",
    [(["1,1"], ["1", "not 1"]), (["1,0"], ["0", "1"]), (["0,1"], ["0", "1"]), (["2,2", "1,1"], ["1", "2"])],
)
def test_the_negative_class(folder, lines, classes):
    read = folder.read(BINARY, "y,p", *lines)
    assert (read.classes, read.classes[read.table.positive]) == (classes, "1")


def test_the_positive_class_must_occur_unless_listed(folder):
    assert 'the labels are "0"' in folder.refuse(BINARY, "y,p", "0,0")
    assert folder.read(f"{BINARY}; classes 0, 1", "y,p", "0,0").classes == ["0", "1"]


def test_the_rarest_label_is_blamed_as_the_third(folder, small_pieces):
    refusal = folder.refuse(BINARY, "y,p", "2,1", *["0,1", "1,1"] * 200, "2,0")
    assert 'holds "2", a third label' in refusal
    assert "(1 more row has the same fault)\n  --> d.csv:2" in refusal


def test_scores_given_as_predictions(folder):
    assert "`probability`" in folder.refuse(BINARY, "y,p", "1,0.9", "0,0.2", "1,0.7")


def test_stray_and_empty_answers_count_as_wrong_on_request(folder):
    read = folder.read(LENIENT, "y,p", "yes,yes", "no,I refuse", "no,", "yes,Yes")
    assert read.predictions["m"] == ["yes", "(other)", "(other)", "(other)"]
    assert read.codes == ["unknown_label", "unknown_label", "similar_labels"]
    assert "2 of 4 rows" in read.findings[0][1]
    assert "no label in common" in folder.refuse(LENIENT, "y,p", "yes,1", "no,0")


def test_multiclass_strays_are_pooled_but_empty_answers_are_errors(folder):
    assert folder.read(MULTICLASS, "y,p", "a,a", "b,z").predictions["m"] == ["a", "(other)"]
    assert "invalid as wrong" in folder.refuse(MULTICLASS, "y,p", "a,a", "b,")
    assert "no label in common" in folder.refuse(MULTICLASS, "y,p", "a,1", "b,2")


@pytest.mark.parametrize("task", [MULTICLASS, BINARY.replace("positive 1", "positive cat")])
@pytest.mark.parametrize("row, column", [("Cat,cat", "y"), ("cat,Cat", "p")])
def test_classes_that_differ_only_in_case(folder, task, row, column):
    refusal = folder.refuse(task, "y,p", "cat,cat", "cat,dog", "dog,dog", row)
    assert "d.csv:5" in refusal
    assert f'relabel {column} "Cat" as "cat"' in refusal


def test_classes_may_list_both_cases(folder):
    assert folder.read(f"{MULTICLASS}; classes a, A, b", "y,p", "a,A", "A,A").truth == ["a", "A"]


def test_without_a_target(folder):
    assert folder.read("task binary; positive hire; model m { prediction p }", "p", "hire", "no").classes == [
        "hire",
        "no",
    ]
    assert folder.read("task binary; positive a; model m { score p; threshold 0 }", "p", "1").classes == ["a", "not a"]


@pytest.mark.parametrize(
    "pattern, header", [("p_{class}", "P_b,p_a,p_old"), ("{class}", "b,a,other"), ("{class}%", "b%,a%,n")]
)
def test_a_pattern_binds_probabilities_to_the_classes_of_the_truth(folder, pattern, header):
    rest = f'task multiclass; target y; model m {{ probabilities "{pattern}" }}'
    read = folder.read(rest, f"y,{header}", "a,0.2,0.8,x", "b,0.7,0.3,", block="drop incomplete")
    assert read.probabilities["m"] == [[0.8, 0.2], [0.3, 0.7]]
    assert pattern.format(**{"class": "c"}) in folder.refuse(rest, f"y,{header}", "a,0.2,0.8,0", "c,0.7,0.3,0")


def test_probabilities_follow_the_order_of_the_classes(folder):
    rest = 'task multiclass; target y; model m { probability u for "a"; probability v for "b"; probability w for "c" }'
    assert folder.read(rest, "y,u,v,w", "a,.5,.3,.2").classes == ["a", "b", "c"]
    assert folder.read(f"{rest}; classes c, a, b", "y,u,v,w", "a,.5,.3,.2").probabilities["m"] == [[0.2, 0.5, 0.3]]
    assert folder.read(rest, "y,u,v,w", "a,.33,.33,.33").rows == (1, 0, 0, 1)
    assert "sum to 0.98" in folder.refuse(rest, "y,u,v,w", "a,.33,.33,.32")
    assert "between 0 and 1" in folder.refuse(rest, "y,u,v,w", "a,1.2,-.2,0")
    assert "no value" in folder.refuse(rest, "y,u,v,w", "a,1,,0")
    assert 'no probability for "d"' in folder.refuse(rest, "y,u,v,w", "d,1,0,0")


@pytest.mark.parametrize(
    "role, cell", [("count", "1.5"), ("count", "-1"), ("weight", "-1"), ("weight", "inf"), ("count", "")]
)
def test_bad_counts_and_weights(folder, role, cell):
    assert "d.csv:3" in folder.refuse(f"{REGRESSION}; {role} k", "y,p,k", "1,1,1", f"1,1,{cell}")


@pytest.mark.parametrize("role", ["count", "weight"])
def test_a_row_that_counts_for_nothing_is_not_checked_and_leaves_no_label(folder, role):
    read = folder.read(f"{BINARY}; {role} k; slice by g", "y,p,k,g", "1,1,2,a", "7,,0,b", "0,1,3,a")
    assert (read.rows, getattr(read, role), read.table.labels["g"]) == ((3, 1, 0, 2), [2, 3], ("a",))


def test_one_run_reports_each_kind_of_fault(folder):
    refusal = folder.refuse("task binary; target y; positive 1; model m { probability p }", "y,p", ",.5", "1,x", "0,55")
    assert [line for line in refusal.splitlines() if "-->" in line] == [f"  --> d.csv:{line}" for line in (2, 3, 4)]


def test_dropping_never_hides_a_bad_cell(folder):
    assert "d.csv:3" in folder.refuse(REGRESSION, "y,p", "1,1", "2,NaN", block="drop incomplete")
    assert "no rows are left" in folder.refuse(REGRESSION, "y,p", "1,", block="drop incomplete")


def test_similar_labels_in_a_slice(folder):
    read = folder.read(f"{REGRESSION}; slice by g", "y,p,g", *(f"1,0,{g}" for g in ["US", "us.", "ＵＳ", "UK"]))
    assert read.codes == ["similar_labels"]
    assert '"US" / "us." / "ＵＳ"' in read.findings[0][1]


def test_a_reference_that_no_row_has(folder):
    assert 'did you mean "male"' in folder.refuse(f"{BINARY}; fairness by g {{ reference Male }}", "y,p,g", "1,1,male")


def test_limits_on_classes_and_slices(folder):
    def lines(rows):
        return ["y,p,a,b,n", *(f"c{n % 1001},c0,{n % 100},{n // 100},{n}" for n in range(rows))]

    assert len(folder.read(f"{MULTICLASS}; report {{ min_rows 1 }}", *lines(1000)).classes) == 1000
    assert "1,000" in folder.refuse(MULTICLASS, *lines(1001))
    for columns in ("n", "a and b"):
        rest = f"task regression; target a; model m {{ prediction b }}; slice by {columns}; report {{ min_rows 1 }}"
        assert folder.read(rest, *lines(10_000)).rows[3] == 10_000
        assert "10,000 slices" in folder.refuse(rest, *lines(10_001))


@pytest.mark.parametrize("twin", ["cat.", "ｃａｔ", "ca\u200bt"])
def test_classes_that_look_alike(folder, twin):
    lines = ["y,p", "cat,cat", f"{twin},cat", "dog,dog"]
    assert folder.read(MULTICLASS, *lines).codes == ["similar_labels"]
    assert folder.read(f'{MULTICLASS}; classes cat, dog, "{twin}"', *lines).codes == []
