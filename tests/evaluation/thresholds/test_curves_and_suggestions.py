import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from evalspec.metrics.engine import sorted_scores

BINARY = "task binary; target y; positive 1\n"


@pytest.fixture(params=["one range", "many ranges"])
def scored(request, monkeypatch):
    if request.param == "many ranges":
        monkeypatch.setattr(sorted_scores, "RANGE_ROWS", 100)
        monkeypatch.setattr(sorted_scores, "STRETCH_CELLS", 30)
    random = np.random.default_rng(0)
    p = random.beta(2, 4, 900).round(3)
    return {"y": (random.random(900) < p).astype(int), "p": p, "s": -p, "w": random.integers(1, 4, 900)}


@pytest.mark.parametrize(("model", "sign"), [("probability p", 1), ("score s lower_is_positive", -1)])
def test_every_point_of_a_curve_is_a_true_threshold(evaluate, scored, model, sign):
    curves = evaluate(f"{BINARY}weight w; model m {{ {model} }}", scored).models["m"].curves
    y, p, w, line = scored["y"], scored["p"], scored["w"], curves.thresholds
    thresholds = sign * np.array(line.threshold)
    assert thresholds[-1] <= p.min() < thresholds[0] <= np.sort(p)[-5]
    assert line.tpr == approx([np.average(p[y == 1] >= t, weights=w[y == 1]) for t in thresholds], rel=1e-5)
    assert line.precision == approx([np.average(y[p >= t], weights=w[p >= t]) for t in thresholds], rel=1e-5)
    assert np.trapezoid(line.tpr, line.fpr) == approx(sk.roc_auc_score(y, p, sample_weight=w), abs=0.002)
    edges = np.sort(sign * np.array(curves.scores.edges))
    expected = np.histogram(p[y == 1], edges, weights=w[y == 1])[0] / w[y == 1].sum()
    assert curves.scores.shares["1"][::sign] == approx(expected, rel=1e-5)


def test_calibration_bins_and_net_benefit(evaluate, scored):
    curves = evaluate(BINARY + "model m { probability p }; report { curves decision }", scored).models["m"].curves
    y, p = scored["y"], scored["p"]
    ends = np.cumsum([own.rows for own in curves.calibration.bins])
    chunks = np.split(np.argsort(p), ends[:-1])
    assert [own.rows for own in curves.calibration.bins] == approx([90] * 10, abs=5)
    assert [own.observed.value for own in curves.calibration.bins] == approx([y[rows].mean() for rows in chunks])
    assert [own.predicted for own in curves.calibration.bins] == approx([p[rows].mean() for rows in chunks])
    assert {0.1, 0.2, 0.25, 0.5} <= set(curves.decision.threshold)
    benefits = [np.mean((p >= t) * (y - (1 - y) * t / (1 - t))) for t in curves.decision.threshold]
    assert curves.decision.model == approx(benefits, rel=1e-5)


@pytest.mark.parametrize(("model", "sign"), [("probability p", 1), ("score s lower_is_positive", -1)])
def test_a_suggestion_is_the_best_of_all_observed_scores(evaluate, scored, model, sign):
    goals = 'suggest threshold minimize 3 * fn + fp subject to recall("0") >= 0.6\nsuggest threshold maximize mcc\n'
    goals += "suggest threshold maximize f1 subject to recall > 0.99 and fpr < 0.01"
    cost, mcc, impossible = evaluate(f"{BINARY}model m {{ {model} }}\n{goals}", scored).models["m"].suggestions
    y, p = scored["y"], scored["p"]
    falling = np.unique(p)[::-1]
    allowed = [t for t in falling if np.mean(p[y == 0] < t) >= 0.6]
    assert sign * cost.threshold == min(allowed, key=lambda t: 3 * np.sum(p[y == 1] < t) + np.sum(p[y == 0] >= t))
    assert mcc.value == approx(max(np.corrcoef(y, p >= t)[0, 1] for t in falling[:-1]))
    assert mcc.metrics["mcc"].value == approx(mcc.value)
    assert (impossible.threshold, bool(impossible.reason)) == (None, True)


def test_regression_plots_account_for_every_row(evaluate, scored):
    curves = evaluate("task regression; target p; count w; model m { prediction s }", scored).models["m"].curves
    plot = curves.predicted
    expected = np.histogram(scored["s"], plot.y_edges, weights=scored["w"])[0]
    assert np.bincount([y for _, y, _ in plot.cells], [n for *_, n in plot.cells], len(expected)).cumsum() == approx(
        expected.cumsum()
    )
    assert sum(rows for *_, rows in curves.residuals.cells) == scored["w"].sum()


def test_psi_is_over_the_references_deciles_with_missing_values_apart(evaluate):
    random = np.random.default_rng(0)
    old, new = random.normal(size=205), random.normal(0.5, 0.6, 95)
    rows = {"t": ["a"] * 205 + ["b"] * 100, "x": [*old, *new, *[""] * 5], "y": [0] * 305}
    shifts = (
        evaluate("task regression; model m { prediction y }; stability by t { columns x }", rows).models["m"].stability
    )
    edges = np.quantile(old, np.arange(1, 10) / 10, method="averaged_inverted_cdf")
    before, now = (
        np.append(np.bincount(np.searchsorted(edges, x), minlength=10), gap) for x, gap in ((old, 0), (new, 5))
    )
    before, now = np.maximum(before, 0.5) / 205, np.maximum(now, 0.5) / 100
    assert [shift.psi["psi(x)"].value for shift in shifts] == approx([0, np.sum((now - before) * np.log(now / before))])


def test_psi_of_many_slices_each_from_its_own_reference(evaluate):
    random, rows = np.random.default_rng(1), 900
    t, g, c = random.integers(0, 3, rows), random.integers(0, 7, rows), random.geometric(0.15, rows)
    x = np.where(random.random(rows) < g / 10, 0, random.normal(g + t / 2, 1).round(1))
    columns = {"t": t, "g": g, "x": x, "c": [f"c{code}" for code in c], "y": x}
    spec = """task regression; model m { prediction y }; stability by t
    require psi(x) < 1 in each t and g; require psi(c) < 1 in each t and g"""

    def psi(check):
        now, before = ((t == period) & (g == int(check.by["g"])) for period in (int(check.by["t"]), 0))
        deciles = np.quantile(x[before], np.arange(1, 10) / 10, method="averaged_inverted_cdf")
        edges, times = np.unique(deciles, return_counts=True)
        bins = c if check.rule else np.searchsorted(edges, x) + 100 * np.isin(x, edges[times > 1])
        used = np.unique(bins[now | before])
        a, b = (np.maximum((bins[side, None] == used).sum(axis=0), 0.5) / side.sum() for side in (now, before))
        return np.sum((a - b) * np.log(a / b))

    checks = evaluate(spec, columns).requirements
    assert len(checks) == 42
    assert [check.left.value for check in checks] == approx(list(map(psi, checks)), abs=1e-12)


def test_psi_sees_a_shift_away_from_one_common_value(evaluate):
    lines = ["t,flag", ("a,1", 950), ("a,0", 50), ("b,1", 100), ("b,0", 900)]
    spec = "task binary; positive 1; model m { score flag lower_is_positive }; stability by t { columns flag }"
    shift = evaluate(spec + "; metrics psi", lines).models["m"].stability[1].psi
    assert [found.value for found in shift.values()] == approx([0.85 * np.log(9.5) + 0.85 * np.log(18)] * 2)


def test_tiny_probabilities_keep_their_order_for_either_class(evaluate):
    spec = BINARY + 'model m { probability p }; metrics roc_auc, roc_auc("0")'
    found = evaluate(spec, ["y,p", "0,1e-30", "1,1e-20"]).models["m"].metrics
    assert [own.value for own in found.values()] == [1, 1]
