import numpy as np
import pytest
from pytest import approx

from benchmarks.refitting import Scenario, false_passes, simulate
from evalspec.evaluation.learning import learn
from evalspec.metrics.intervals.instability import with_instability
from evalspec.metrics.intervals.single import Estimates
from evalspec.tasks.catalogue import find_metric

BINARY = "task binary; target y; positive 1; "


def noise(positives, negatives):
    y = np.repeat([1, 0], [positives, negatives])
    return {"x": np.random.default_rng(0).normal(size=len(y)).round(2), "y": y}


def test_a_tree_on_noise_seldom_misses_either_truth():
    scenario = Scenario("c45", samples=100)
    simulated = simulate(scenario, 0)
    assert min(false_passes(scenario, simulated, halved=False)["recall"].learner) > 30
    rates = false_passes(scenario, simulated)
    for name in ("accuracy", "recall", "f1"):
        assert max(*rates[name].learner, *rates[name].final_model) <= 5


@pytest.mark.parametrize(("negatives", "verdict"), [(46, "inconclusive"), (10, "pass")])
def test_a_recall_that_rests_on_a_narrow_majority_proves_nothing(evaluate, negatives, verdict):
    spec = f"{BINARY}model m = majority; metrics recall; require recall >= 0.7 with confidence"
    results = evaluate(spec, noise(54, negatives))
    assert results.models["m"].metrics["recall"].value == 1
    assert results.verdict == verdict


def test_leaving_one_out_of_equal_classes_does_not_disprove_chance(evaluate):
    spec = f"{BINARY}model m = majority; validate leave_one_out; metrics accuracy, error_rate"
    accuracy, error_rate = evaluate(spec, noise(50, 50)).models["m"].metrics.values()
    assert (accuracy.value, error_rate.value) == (0, 1)
    assert error_rate.lower <= 0.5 <= accuracy.upper


@pytest.mark.parametrize(
    ("task", "metrics"),
    [
        (BINARY, "accuracy, recall, tp, n, roc_auc, average_precision, ks, log_loss, ece, lift(20%)"),
        ("task multiclass; target k; ", 'accuracy, macro_f1, recall("0"), roc_auc'),
        ("task regression; target k; ", "rmse, r2, median_error, mean_error, max_error"),
    ],
)
@pytest.mark.parametrize("design", ["", "count c; ", "weight c; cluster who; "])
def test_halves_only_widen_and_only_a_learner(evaluate, monkeypatch, task, metrics, design):
    rows = noise(30, 30) | {"k": np.arange(60) % 3, "c": np.arange(60) % 4 + 1, "who": np.arange(60) // 2}
    column = "model a { probability p; threshold 0.5 }; " * (task == BINARY)
    spec = f"{task}{design}{column}model t = id3 {{ features x; max_depth 2 }}; validate folds 3; metrics {metrics}"
    rows["p"] = (rows["x"] / 6 + 0.5).round(3)
    halved = evaluate(spec, rows).models
    monkeypatch.setattr(learn, "MOST_HALVED", 0)
    plain = evaluate(spec, rows).models
    assert halved.get("a") == plain.get("a")
    assert halved["t"].metrics != plain["t"].metrics
    for found, narrow in zip(halved["t"].metrics.values(), plain["t"].metrics.values(), strict=True):
        assert (found.value, found.lower is None) == (narrow.value, narrow.lower is None)
        if narrow.lower is not None:
            assert found.lower <= narrow.lower <= narrow.upper <= found.upper
            assert found.standard_error >= narrow.standard_error


def test_a_learner_that_always_answers_alike_is_hardly_widened(evaluate, monkeypatch):
    rows = noise(100, 100)
    rows["z"] = rows["y"] ^ (np.arange(200) % 5 == 0)
    spec = f"{BINARY}model t = c45 {{ features z }}; metrics accuracy, recall, f1, tp"
    halved = evaluate(spec, rows).models["t"].metrics
    monkeypatch.setattr(learn, "MOST_HALVED", 0)
    plain = evaluate(spec, rows).models["t"].metrics
    assert halved["accuracy"] == plain["accuracy"]
    for found, narrow in zip(halved.values(), plain.values(), strict=True):
        assert found.upper - found.lower <= 1.1 * (narrow.upper - narrow.lower)


def test_an_unstable_interval_reaches_as_far_as_the_halves_vary():
    found = Estimates(*(np.full(3, field) for field in (0.0, -1.0, 1.0, 1 / 1.959964, np.inf)))
    halves = np.tile([[-2, -0.1, np.nan], [2, 0.1, np.nan]], (10, 1))
    widened, deviation = with_instability(find_metric("mean_error"), found, halves, 0.95), halves[:, 0].std(ddof=1)
    assert widened.upper == approx([1.959964 * deviation, 1, 1])
    assert widened.lower == approx(-widened.upper)
    assert widened.standard_error == approx(widened.upper / 1.959964)


@pytest.mark.parametrize(("worst", "is_held"), [(0.7, False), (0.3, True)])
def test_one_poor_half_is_held_only_if_the_model_flipped(worst, is_held):
    found = Estimates(*(np.full(1, field) for field in (0.95, 0.92, 0.98, 0.015, np.inf)))
    halves = np.array([[worst]] + [[0.94]] * 19)
    [lower] = with_instability(find_metric("recall"), found, halves, 0.95).lower
    assert lower < 0.92
    assert (lower <= worst) == is_held
