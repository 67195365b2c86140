import numpy as np
import pytest
from pytest import approx
from scipy.stats import ks_2samp

LEARNER = "task binary; target y; positive 1; model v = svm { features x; kernel linear }"


def test_small_folds_do_not_make_noise_look_like_signal(evaluate):
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=300), "y": (random.random(300) < 0.3).astype(int)}
    spec = "task binary; target y; positive 1; model v = knn { features x }; validate folds 30; metrics ks"
    results = evaluate(f"{spec}, recall_at_fpr(5%); require ks >= 0.3", columns)
    ks, recall = results.models["v"].metrics.values()
    assert ks.value < 0.15
    assert ks.lower == 0
    assert recall.value < 0.1
    assert results.verdict == "fail"


def test_with_signal_a_learners_ks_is_that_of_the_feature_that_it_follows(evaluate):
    random = np.random.default_rng(0)
    y = (random.random(400) < 0.3).astype(int)
    x = 1.2 * y + random.normal(size=400)
    spec = f"{LEARNER}; model a {{ score x }}; baseline a; validate folds 10; metrics ks"
    results = evaluate(spec, {"x": x, "y": y})
    ks = results.models["v"].metrics["ks"]
    assert ks.value == approx(ks_2samp(x[y == 1], x[y == 0]).statistic, abs=0.04)
    assert ks.lower < 0.451 < ks.upper  # 2 Φ(0.6) − 1
    assert results.comparisons["v"]["ks"].value == 0


@pytest.mark.parametrize("design", ["", "weight w", "cluster c"])
def test_folds_of_other_class_shares_or_of_one_class_do_not_lower_a_perfect_ks(evaluate, design):
    random = np.random.default_rng(0)
    site = np.repeat([0, 1, 2, 3], 60)
    y = (random.random(240) < np.array([0.2, 0.5, 0.8, 0])[site]).astype(int)
    columns = {"x": 9 * y + random.normal(size=240), "y": y, "site": site, "w": 1 + random.random(240)}
    spec = f"{LEARNER}; validate by site; metrics ks, recall_at_fpr(10%)\n{design}"
    ks, recall = evaluate(spec, columns | {"c": np.arange(240) // 3}).models["v"].metrics.values()
    assert (ks.value, recall.value) == approx((1, 1))
    assert 0.5 < ks.lower < 1


def test_with_one_row_in_each_fold_there_is_no_ks(evaluate):
    y = np.arange(20) % 2
    results = evaluate(f"{LEARNER}; validate leave_one_out; metrics ks", {"x": y + np.arange(20) / 9, "y": y})
    assert results.models["v"].metrics["ks"].value is None
