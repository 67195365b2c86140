import numpy as np
import pytest
from pytest import approx

SPEC = "task regression; target y; model a { prediction a }; model b { prediction b }; baseline a"


def long_tailed(rows):
    return np.random.default_rng(0).lognormal(6, 1.4, rows)


@pytest.mark.parametrize("design", ["", "weight w", "cluster c"])
def test_a_tail_that_two_models_share_does_not_widen_their_difference(evaluate, design):
    y, random = long_tailed(400), np.random.default_rng(1)
    a = np.full(400, 500.0)
    b, w = a + random.normal(0, 300, 400), 1 + random.random(400) * (design == "weight w")
    rules = "require b.mae <= a.mae unless disproved; require b.mae / a.mae <= 1.2 with confidence"
    columns = {"y": y, "a": a, "b": b, "w": w, "c": np.arange(400) // 2}
    results = evaluate(f"{SPEC}; metrics mae; {rules}\n{design}", columns)
    drawn = random.integers(0, 400, (2000, 400))
    bootstrap = np.average((abs(b - y) - abs(a - y))[drawn], axis=1, weights=w[drawn])
    found = results.comparisons["b"]["mae"]
    assert [found.lower, found.upper] == approx(np.quantile(bootstrap, [0.025, 0.975]), abs=0.5 * bootstrap.std())
    assert [rule.status for rule in results.requirements] == ["fail", "pass"]


def test_predictions_that_differ_by_one_move_no_error_by_more(evaluate):
    columns = {"y": long_tailed(400), "a": np.full(400, 500), "b": np.full(400, 501)}
    found = evaluate(f"{SPEC}; metrics rmse, mae, mean_error", columns).comparisons["b"]
    assert [found["mean_error"].lower, found["mean_error"].upper] == approx([1, 1])
    assert all(-1 < found[name].lower < found[name].upper < 1 for name in ("rmse", "mae"))


@pytest.mark.parametrize(("rows", "gap"), [(10, 0), (10, 1e-6), (400, 0)])
def test_models_that_agree_are_not_called_equal(evaluate, rows, gap):
    columns = {"y": long_tailed(rows), "a": np.full(rows, 500.0), "b": np.full(rows, 500.0 + gap)}
    found = evaluate(f"{SPEC}; metrics mae", columns).comparisons["b"]["mae"]
    assert found.lower < -1 < 1 < found.upper
