import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import evalspec

HEAD = "task binary; target y; positive 1; count k; model m { prediction p }\n"
REGIONS = ["g,y,p,k", "n,1,1,90", "n,1,0,10", "s,1,1,60", "s,1,0,40", "w,1,1,3", ",1,1,50", "n,0,0,5"]


def statuses(results):
    return [check.status for check in results.requirements]


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("recall >= 0.9", "pass"),
        ("recall > 0.9", "fail"),
        ("recall >= 0.3 * 3", "pass"),
        ("recall <= 0.3 * 3", "pass"),
        ("recall >= 0.8 with confidence", "pass"),
        ("recall >= 0.88 with confidence", "inconclusive"),
        ("0.96 <= recall with confidence", "fail"),
        ("recall >= 0.93 unless disproved", "pass"),
        ("recall >= 0.96 unless disproved", "fail"),
        ("fpr <= 0.5", "undefined"),
        ("1 / (1 / fp) >= 0", "undefined"),
        ("max(recall, fpr) >= 0.1", "undefined"),
        ("sqrt(-recall) >= 0", "undefined"),
    ],
)
def test_forms(evaluate, rule, status):
    results = evaluate(f"{HEAD}require {rule}", ["y,p,k", "1,1,90", "1,0,10"])
    assert statuses(results) == [status]
    assert results.verdict == {"undefined": "fail"}.get(status, status)


def test_extremes_are_over_checked_slices_and_never_the_missing_one(evaluate):
    results = evaluate(HEAD + "require recall >= highest(recall) with confidence in each g having n >= 30", REGIONS)
    assert [check.by["g"] for check in results.requirements] == ["n", "s", "w", None]
    assert statuses(results) == ["pass", "fail", "skipped", "pass"]
    assert {check.right.value for check in results.requirements if check.right} == {0.9}


def test_a_back_test_widens_its_level_by_the_slices_checked(evaluate):
    results = evaluate(HEAD + "require recall >= 0.7 unless disproved in each g having n >= 30", REGIONS)
    south = results.requirements[1]
    assert south.left.upper == approx(proportion_confint(60, 100, 0.05 / 3, "wilson")[1])
    assert south.status == "pass"


@pytest.mark.parametrize("where", ["in each g having n > 1000", 'in g "east"'])
def test_a_rule_that_checks_nothing_fails(evaluate, where):
    assert evaluate(f"{HEAD}require recall >= 0.1 {where}", REGIONS).verdict == "fail"


def test_having_counts_rows_however_light_they_are(evaluate):
    spec = "task binary; target y; positive 1; weight w; model m { prediction p }\n"
    lines = ["g,y,p,w", ("a,1,1,1000", 5), ("b,1,0,1", 40)]
    results = evaluate(spec + "require recall >= 0.5 in each g having tp + fn >= 30 and n > 9", lines)
    assert statuses(results) == ["skipped", "fail"]


def test_each_slice_meets_its_own_reference(evaluate):
    lines = ["t,g,y,p,k", "old,a,1,1,10", "old,b,1,1,5", "old,b,1,0,5", "new,a,1,1,8", "new,a,1,0,2", "new,b,1,1,10"]
    spec = HEAD + 'stability by t { reference "old" }\nrequire psi <= 0.01 in t "new" in each g'
    found = [check.left.value for check in evaluate(spec, lines).requirements]
    assert found == approx([0.2 * 0.22314355 + 0.15 * 1.38629436, 0.5 * 0.69314718 + 0.45 * 2.30258509])


def test_each_class_against_the_best_class(evaluate):
    lines = ["y,p", ("a,a", 10), ("b,b", 6), ("b,a", 4), ("c,c", 9), "c,b"]
    spec = "task multiclass; target y; model m { prediction p }\nrequire recall >= 0.8 * highest(recall) for each class"
    results = evaluate(spec, lines)
    assert [(c.class_, c.left.value, c.right.value) for c in results.requirements] == [
        ("a", 1, 0.8),
        ("b", 0.6, 0.8),
        ("c", 0.9, 0.8),
    ]


def test_the_highest_shift_is_among_slices_that_each_meet_their_own_reference(evaluate):
    lines = ["t,g,y,p,k", "old,a,1,1,10", "old,b,1,0,10", "new,a,1,1,10", "new,b,1,0,10", "new,c,1,1,10"]
    spec = HEAD + 'stability by t { reference "old" }\nrequire highest(psi) <= 0.01 in t "new" in each g'
    checks = evaluate(spec, lines).requirements
    assert [(check.status, check.left.value) for check in checks] == [("pass", 0), ("pass", 0), ("undefined", None)]


def test_a_label_that_is_no_class_is_a_located_error(evaluate):
    with pytest.raises(evalspec.SpecError, match='did you mean "spam"') as raised:
        evaluate(
            'task multiclass; target y; model m { prediction p }\nmetrics recall("spma")',
            ["y,p", "spam,spam", "ham,spam"],
        )
    assert raised.value.diagnostics[0].place.line == 3


def test_formulas_that_double_at_each_level_stay_cheap(evaluate):
    formulas = "".join(f"metric d{level + 1} = d{level} + d{level}\n" for level in range(40))
    results = evaluate(f"{HEAD}{formulas}metric d0 = recall; metrics d40", ["y,p,k", "1,1,3", "1,0,1"])
    assert results.models["m"].metrics["d40"].value == 0.75 * 2**40


class TestPrevious:
    @pytest.fixture(autouse=True)
    def _last_run(self, evaluate, tmp_path):
        results = evaluate(HEAD + "metric cost = 5 * fn + fp; metrics tpr, cost; slice by g", REGIONS)
        evalspec.Evaluation(results).write(tmp_path / "last", "json")

    def run(self, evaluate, text, head=HEAD):
        return evaluate(f'{head}previous "last/results.json"\n{text}', [*REGIONS, "s,1,1,100", "e,1,1,4"])

    def test_is_the_same_slice_under_any_alias_taken_as_independent(self, evaluate):
        results = self.run(evaluate, "require recall >= previous(recall) with confidence in each g")
        east, north, south, *_ = results.requirements
        assert (east.status, north.status, south.status) == ("undefined", "inconclusive", "pass")
        assert (south.left.value, south.right.value) == (0.8, 0.6)
        assert north.difference.standard_error == approx(2**0.5 * 0.03)
        assert results.provenance.files[-1].path == "last/results.json"

    def test_refuses_a_record_whose_numbers_mean_something_else(self, evaluate):
        with pytest.raises(evalspec.DataError, match="positive class"):
            self.run(evaluate, "require recall >= previous(recall)", HEAD.replace("positive 1", "positive 0"))
        with pytest.raises(evalspec.SpecError, match=r"cost was 5 \* fn \+ fp"):
            self.run(evaluate, "metric cost = fn + fp; require cost <= previous(cost)")
        with pytest.raises(evalspec.SpecError, match='no model "v2"'):
            self.run(evaluate, "require recall >= previous(v2.recall)")

    def test_notices_a_change_inside_a_custom_metric(self, evaluate, tmp_path):
        first = evaluate(HEAD + "metric inner = fn; metric outer = inner / n; metrics outer", REGIONS)
        evalspec.Evaluation(first).write(tmp_path / "last", "json")
        with pytest.raises(evalspec.SpecError, match="inner was fn"):
            self.run(evaluate, "metric inner = fp; metric outer = inner / n; require outer <= previous(outer)")


@pytest.mark.parametrize(
    "rule",
    [
        'require recall >= previous(recall) in g "s"',
        "require npv >= previous(npv) for each class",
        "metric gain = f1 - previous(f1); require gain >= 0",
    ],
)
def test_a_spec_records_what_its_own_next_run_asks_for(evaluate, tmp_path, rule):
    spec = f'{HEAD}metrics accuracy; previous "last/results.json" optional; {rule}'
    evalspec.Evaluation(evaluate(spec, REGIONS)).write(tmp_path / "last", "json")
    assert set(statuses(evaluate(spec, REGIONS))) == {"pass"}


def test_an_extreme_is_no_surer_than_the_slices_behind_it(evaluate):
    lines = ["g,y,p,k", "big,1,1,980", "big,1,0,20", "small,1,1,3"]
    rule = HEAD + "classes 0, 1; require lowest(recall) >= 0.9 with confidence in each g"
    assert evaluate(rule, lines).verdict == "inconclusive"
    assert statuses(evaluate(rule, [*lines, "none,0,0,50"]))[1] == "undefined"


def test_each_named_model_keeps_its_own_default_reference(evaluate):
    spec = """task binary; positive 1; count k; model a { prediction p }; model b { prediction q }; fairness by g
    require reference(a.selection_rate) >= reference(b.selection_rate) in each g"""
    check = evaluate(spec, ["g,p,q,k", "big,1,1,100", "big,0,0,400", "x,1,0,60", "x,0,0,40", "z,0,1,40"]).requirements[
        0
    ]
    assert (check.left.value, check.right.value) == (0.6, 1)


def test_for_each_class_needs_a_metric_of_one_class(evaluate):
    with pytest.raises(evalspec.SpecError, match="differs from class to class"):
        evaluate("task multiclass; target y; model m { prediction p }; require accuracy > 0.5 for each class", ["y,p"])
