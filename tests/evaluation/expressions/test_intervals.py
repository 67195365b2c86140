"""Intervals and tests that auditors check against other tools, and the cases where there is none."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import evalspec
from evalspec.metrics.intervals.mover import Combination, combine
from evalspec.metrics.intervals.single import Estimates
from tests.metrics.samples import made_up, measurer_of

BINARY = "task binary; target y; positive 1\n"


def ends(estimate):
    return estimate.lower, estimate.upper


@pytest.mark.parametrize(("hits", "rows"), [(0, 7), (10, 10), (1, 1), (37, 120)])
@pytest.mark.parametrize("level", [0.9, 0.95])
def test_a_proportion_gets_wilsons_interval(evaluate, hits, rows, level):
    lines = ["y,p", ("1,1", hits), ("1,0", rows - hits), ("0,0", 5)]
    results = evaluate(BINARY + f"model m {{ prediction p }}; confidence {level}", lines)
    assert ends(results.models["m"].metrics["recall"]) == approx(proportion_confint(hits, rows, 1 - level, "wilson"))


def test_auc_has_delongs_variance_and_paired_test(evaluate):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 80)
    a = (y + random.normal(size=80)).round(1)
    b = (a + random.normal(size=80)).round(0)
    wins = np.array([np.sign(s[y == 1][:, None] - s[y == 0]) / 2 + 0.5 for s in (a, b)])
    covariance = np.cov(wins.mean(axis=2)) / (y == 1).sum() + np.cov(wins.mean(axis=1)) / (y == 0).sum()
    gap, error = wins[1].mean() - wins[0].mean(), np.sqrt(covariance.trace() - 2 * covariance[0, 1])
    results = evaluate(BINARY + "model a { score a }; model b { score b }; baseline a", {"y": y, "a": a, "b": b})
    assert results.models["a"].metrics["roc_auc"].standard_error == approx(np.sqrt(covariance[0, 0]), rel=1e-12)
    found = results.comparisons["b"]["roc_auc"]
    assert (found.value, found.standard_error) == approx((gap, error), rel=1e-10)
    assert (found.test, found.p_value) == ("delong", approx(2 * stats.norm.sf(abs(gap) / error)))


def test_two_accuracies_get_mcnemars_test_unless_weighted(evaluate):
    lines = ["y,a,b,k", "1,1,1,50", "1,0,1,17", "0,0,1,6", "0,1,1,4"]
    spec = BINARY + "model a { prediction a }; model b { prediction b }; baseline a\n"
    found = evaluate(spec + "count k", lines).comparisons["b"]["accuracy"]
    assert (found.test, found.p_value) == ("mcnemar", approx(mcnemar([[50, 6], [17, 4]], exact=True).pvalue))
    assert evaluate(spec + "weight k", lines).comparisons["b"]["accuracy"].test == "wald"


def test_a_gap_between_groups_is_newcombes_and_a_ratio_survives_a_zero(evaluate):
    lines = ["g,p,k", "a,1,56", "a,0,14", "b,1,48", "b,0,32", "c,0,40"]
    spec = "task binary; positive 1; count k; model m { prediction p }; fairness by g"
    itself, other, never = evaluate(spec, lines).models["m"].fairness
    assert ends(other.gaps["selection_rate"]) == approx(confint_proportions_2indep(48, 80, 56, 70, method="newcomb"))
    assert ends(itself.gaps["selection_rate"]) == (0, 0)
    assert ends(itself.ratios["selection_rate"]) == (1, 1)
    assert ends(never.ratios["selection_rate"]) == (0, approx(0.11, abs=0.005))


def test_a_slice_is_correlated_with_the_whole_and_with_slices_that_share_its_clusters(evaluate):
    random = np.random.default_rng(0)
    who, g = np.repeat(np.arange(40), 6), np.tile(["a", "a", "b"], 80)
    error = random.normal(size=40)[who] + 0.3 * random.normal(size=240)
    spec = """task regression; target y; cluster who; model m { prediction p }; fairness by g { reference a }
    warn unless mean_error >= overall(mean_error) with confidence in each g"""
    results = evaluate(spec, {"y": np.zeros(240), "p": error, "g": g, "who": who})
    a, b, whole = (error[chosen].reshape(40, -1).mean(axis=1) for chosen in (g == "a", g == "b", g != ""))
    assert results.models["m"].fairness[1].gaps["mean_error"].standard_error == approx(stats.sem(b - a))
    assert results.requirements[1].difference.standard_error == approx(stats.sem(b - whole))


def test_the_larger_side_of_min_still_counts(evaluate):
    lines = ["y,p,k", "1,1,8500", "1,0,1500", "0,0,9", "0,1,1"]
    rule = "require min(recall, specificity) >= 0.8 with confidence"
    assert evaluate(BINARY + f"count k; model m {{ prediction p }}; {rule}", lines).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("spec", "lines"),
    [
        (BINARY + "cluster c; model m { prediction p }; metrics accuracy", ["y,p,c", ("1,1,a", 9), "0,1,a"]),
        (BINARY + "cluster c; model m { prediction p }; metrics fnr", ["y,p,c", "1,1,a", "1,0,a", "0,0,b", "0,1,c"]),
        (BINARY + "model m { score p }; metrics roc_auc", ["y,p", "1,3", "0,1", "0,2", "0,4"]),
        ("task regression; target y; model m { prediction p }; metrics mae", ["y,p", "1,2", "2,3", "5,4"]),
    ],
)
def test_no_interval_without_evidence_of_spread(evaluate, spec, lines):
    name = spec.split()[-1]
    results = evaluate(f"{spec}; require {name} >= 0.01 with confidence", lines)
    assert ends(results.models["m"].metrics[name]) == (None, None)
    assert results.verdict == "inconclusive"


def test_huge_counts_keep_small_cells(evaluate):
    lines = ["y,p,k", "1,1,3", "1,0,1", "0,1,1", "0,0,1000000000000"]
    results = evaluate(BINARY + "count k; model m { prediction p }; metrics mcc, kappa", lines)
    assert [found.value for found in results.models["m"].metrics.values()] == approx([0.75, 0.75], abs=1e-11)


def test_r2_is_exact_in_each_slice_whatever_its_offset(evaluate):
    lines = ["y,p,g", "1,1,a", "2,2,a", "3,4,a", *(f"{10**12 + y},{10**12 + p},b" for y, p in [(1, 1), (2, 2), (3, 4)])]
    results = evaluate("task regression; target y; model m { prediction p }; slice by g", [*lines, ("0.1,0.3,c", 3)])
    assert [piece.metrics["r2"].value for piece in results.models["m"].slices] == [0.5, 0.5, None]


def test_a_few_rows_of_a_class_that_are_all_right_are_not_certainty(evaluate):
    lines = ["y,p", ("1,1", 4), ("0,0", 900), ("0,1", 100)]
    found = evaluate(BINARY + "model m { prediction p }; metrics balanced_accuracy", lines).models["m"].metrics
    by_parts = (proportion_confint(4, 4, method="wilson")[0] + 0.9) / 2
    assert found["balanced_accuracy"].value == 0.95
    assert found["balanced_accuracy"].lower == approx(by_parts, abs=0.001)


@pytest.mark.parametrize(
    "rule",
    [
        "abs(recall - reference(recall)) <= 0.05",
        "abs(recall / reference(recall) - 1) <= 0.05",
        "max(recall - reference(recall), reference(recall) - recall) <= 0.05",
        "min(recall / reference(recall), reference(recall) / recall) >= 0.9",
        "(recall - reference(recall)) * (recall - reference(recall)) <= 0.0025",
        "abs(recall - 0.98) <= 0.05 * overall(recall)",
    ],
)
def test_five_rows_do_not_prove_parity(evaluate, rule):
    spec = BINARY + "classes 0, 1; model m { prediction p }; fairness by g { reference big }\n"
    lines = ["g,y,p", ("big,1,1", 980), ("big,1,0", 20), ("small,1,1", 5)]
    big, small = evaluate(f"{spec}require {rule} with confidence in each g", lines).requirements
    assert (big.status, small.status) == ("pass", "inconclusive")
    assert small.left.lower >= 0 or rule.startswith("max")


def test_equal_formulas_get_like_intervals(evaluate):
    formulas = "metric a = recall / fpr; metric b = recall / (1 - specificity); metric c = 1 / fpr\n"
    formulas += "metric d = tp / positives; metric e = 1 / (fpr - 0.015)\n"
    spec = f"{BINARY}model m {{ prediction p }}\n{formulas}metrics a, b, c, d, e, fpr, recall"
    found = evaluate(spec, ["y,p", ("1,1", 9), ("1,0", 3), ("0,1", 12), ("0,0", 987)]).models["m"].metrics
    assert ends(found["b"]) == approx(ends(found["a"]), rel=0.15)
    assert ends(found["c"]) == approx((1 / found["fpr"].upper, 1 / found["fpr"].lower))
    assert ends(found["d"]) == approx(ends(found["recall"]), abs=0.025)
    assert ends(found["e"]) == (None, None)


def test_a_product_of_zeros_is_not_certain(evaluate):
    spec = BINARY + "model m { prediction p }; require fpr * fnr <= 0 with confidence"
    assert evaluate(spec, ["y,p", ("1,1", 9), ("0,0", 9)]).verdict == "inconclusive"


def test_numbers_too_large_for_an_interval_are_refused_at_their_line(evaluate):
    with pytest.raises(evalspec.DataError, match=r"up to 1e60(.|\n)*d\.csv:3"):
        evaluate("task regression; target y; model m { prediction p }", ["y,p", "1,2", "2,-1e300"])


@pytest.mark.parametrize("seed", range(8))
def test_models_that_rank_alike_tie_whatever_the_rounding(evaluate, seed):
    random = np.random.default_rng(seed)
    score = random.random(40)
    rows = {"y": np.arange(40) % 2, "a": score, "b": -score, "w": 1e3 * random.random(40), "c": np.arange(40) // 3}
    spec = """task binary; target y; positive 1; weight w; cluster c; metrics roc_auc, average_precision
    model a { score a }; model b { score b lower_is_positive }; baseline b"""
    for gap in evaluate(spec, rows).comparisons["a"].values():
        assert (gap.standard_error, gap.p_value) == (0, 1)


def test_an_end_too_far_to_square_leaves_no_interval():
    wide = Estimates(*np.array([[0.0], [-1e200], [1.0], [1.0], [5.0]]))
    [found] = combine(
        measurer_of(made_up("binary", 0)), [Combination([wide], lambda terms: 2 * terms[0], np.zeros(1, int))], 0.95
    )
    assert np.isnan([found.lower, found.upper]).all()
