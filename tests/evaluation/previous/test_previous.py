"""Which record `previous(…)` reads, which of its numbers, and when that is today's number."""

import pytest
from pytest import approx

import evalspec

ROWS = "id,g,y,z,p,q\n" + "".join(
    f"{i},{'ab'[i % 2]},{int(i % 4 < 2)},{int(i % 4 < 2)},{i * 37 % 100 / 100},{(i + 4) * 37 % 100 / 100}\n"
    for i in range(100)
)  # q is p with its values moved among rows of one class, so their metrics are equal
SPEC = 'data "d.csv" {}\ntask binary; target y; positive 1\nmodel m { probability p; threshold 0.5 }\n'
GATE = "require roc_auc >= previous(roc_auc) - 0.01 with confidence"


@pytest.fixture
def again(tmp_path):
    """Runs one spec, and then another with the first as its previous record."""
    (tmp_path / "d.csv").write_text(ROWS)

    def run(first, second, path='"approved/results.json"', **options):
        evalspec.run_text(first, folder=tmp_path, **options).write(tmp_path / "approved", "json")
        return evalspec.run_text(f"{second}\nprevious {path}", folder=tmp_path).results

    return run


def codes(results):
    return {finding.code for finding in results.findings} & {"same_rows", "previous_target"}


@pytest.mark.parametrize(
    "today",
    [
        SPEC,
        SPEC.replace("model m", "model renamed") + "seed 7; confidence 0.9; slice by g\n",
        SPEC.replace("d.csv", "copy.csv").replace("{}", "{ derive unused = p + 1 }"),
        SPEC + 'model old { from "copy.csv" on id; probability q }; baseline old\n',
    ],
)
def test_the_same_model_on_the_same_rows_is_the_same_number(again, tmp_path, today):
    (tmp_path / "copy.csv").write_text(ROWS)
    results = again(SPEC, today + GATE)
    gap = results.requirements[0].difference
    assert (results.verdict, codes(results)) == ("pass", set())
    assert (gap.lower, gap.upper) == approx((0.01, 0.01))


@pytest.mark.parametrize("where", ["in each g", 'in g "a"', "for each class"])
def test_so_it_is_in_slices_and_classes_and_for_custom_metrics(again, where):
    spec = SPEC + f"metric gain = tp - 2 * fp; require gain >= previous(gain) with confidence {where}"
    assert again(spec + '\nprevious "none.json" optional', spec).verdict == "pass"


@pytest.mark.parametrize(
    ("then", "now", "code"),
    [
        (SPEC, SPEC.replace("probability p", "probability q"), "same_rows"),
        (*(SPEC.replace("{}", f"{{ derive r = {c} }}").replace("ty p", "ty r") for c in "pq"), "same_rows"),
        (SPEC, SPEC.replace("d.csv", "export.csv"), "same_rows"),
        (SPEC, SPEC.replace("target y", "target z"), "previous_target"),
        (SPEC, SPEC.replace("{}", "{ where id < 96 }"), None),
    ],
)
def test_anything_else_is_another_sample_even_if_the_value_is_equal(again, tmp_path, then, now, code):
    (tmp_path / "export.csv").write_text(ROWS.replace("p,q", "q,p"))
    results = again(then, now + GATE)
    assert (results.verdict, codes(results)) == ("inconclusive", {code} - {None})


def test_a_learner_is_the_same_only_with_the_same_folds_and_options(again):
    spec = 'data "d.csv"; task binary; target y; positive 1; model t = id3 { features z; max_depth 1 }\n'
    rule = "require accuracy >= previous(accuracy) with confidence"
    assert again(spec, spec + rule).verdict == "pass"
    for changed in (spec + "seed 1\n", spec + "validate folds 5\n", spec.replace("depth 1", "depth 2")):
        assert again(spec, changed + rule).verdict == "inconclusive"


def test_parameters_and_used_files_count_as_they_were_in_force(again, tmp_path):
    (tmp_path / "policy.eval").write_text('param column = "p"')
    spec = 'use "policy.eval"\n' + SPEC.replace("probability p", "probability $column")
    assert again(spec, spec + GATE).verdict == "pass"
    assert again(spec, spec + GATE, params={"column": "q"}).verdict == "inconclusive"


@pytest.mark.parametrize(("shift", "found"), [(0, {"same_rows"}), (1, set())])
def test_a_regression_is_known_by_the_spread_of_its_truth(again, tmp_path, shift, found):
    (tmp_path / "e.csv").write_text("id,p\n" + "".join(f"{i * (1 + shift)},{i % 7}\n" for i in range(100)))
    spec = 'data "d.csv"; task regression; target id; model m { prediction p }\n'
    assert codes(again(spec, spec.replace("d.csv", "e.csv") + "require mae <= previous(mae)")) == found


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("metrics lift(10%)", "lift(0.1)"),
        ("metrics fbeta(2.0)", 'fbeta(2, "1")'),
        ('metrics tpr("1")', "recall"),
        ("metrics accuracy", 'recall("0")'),
        ("metric cost = 5 * fn + fp; metrics cost", "cost; metric cost = (fp) + fn * 5.0"),
        ("metric miss = 1 - tpr; metrics miss", "lost; metric lost = 1 - recall"),
    ],
)
def test_a_metric_is_found_by_its_meaning(again, then, now):
    name, _, definition = now.partition("; ")
    other = SPEC.replace("probability p", "probability q")
    [check] = again(SPEC + then, f"{other}{definition}\nrequire {name} >= previous({name})").requirements
    assert check.right.value == approx(check.left.value)


def test_another_argument_is_another_metric(again):
    assert again(SPEC + "metrics lift(10%)", SPEC + "require lift(0.2) >= previous(lift(0.2))").verdict == "fail"


@pytest.mark.parametrize("path", ["aproved/results.json", "approved/result.json", "apporved/results.json"])
def test_a_slip_in_an_optional_path_is_an_error(again, path):
    with pytest.raises(evalspec.DataError, match=r'did you mean "approved/results\.json"'):
        again(SPEC, SPEC + GATE, f'"{path}" optional')


@pytest.mark.parametrize("path", ["approved2/results.json", "improved/results.json", "e.csv"])
def test_another_version_or_name_is_only_absent(again, path):
    results = again(SPEC, SPEC + GATE, f'"{path}" optional')
    assert (results.verdict, results.provenance.absent_previous) == ("none", path)


@pytest.mark.parametrize(("metric", "is_same"), [("roc_auc", True), ("ks", True), ("ece", True), ("recall", False)])
def test_another_threshold_matters_only_to_metrics_that_use_it(again, metric, is_same):
    rule = f"metrics {metric}; require {metric} >= previous({metric}) - 0.01 with confidence"
    results = again(f"{SPEC}metrics {metric}", SPEC.replace("0.5", "0.499") + rule)
    gap = results.requirements[0].difference
    assert (gap.lower == approx(gap.upper), not codes(results)) == (is_same, is_same)


def test_a_slice_that_has_vanished_is_named(again):
    rule = "require recall >= previous(recall) - 0.5 in each g"
    for block, lost in [("{}", []), ('{ where g == "a" }', ['"g = b"'])]:
        results = again(SPEC + "slice by g", SPEC.replace("{}", block) + rule)
        assert [own.values["slices"] for own in results.findings if own.code == "lost_slices"] == lost
