import numpy as np
from pytest import approx


def test_a_learners_auc_is_the_mean_over_the_folds_that_hold_both_classes(evaluate):
    random = np.random.default_rng(0)
    x, site = random.normal(size=300).round(2), random.integers(0, 5, 300)
    y = np.where(site == 4, 0, x + random.normal(size=300) > 0.5).astype(int)
    spec = "task binary; target y; positive 1; model t = id3 { features x; max_depth 2 }; validate by site"
    model = evaluate(spec, {"x": x, "y": y, "site": site}).models["t"]
    by_fold = [fold.metrics["roc_auc"] for fold in model.folds]
    assert by_fold[4] is None
    assert model.metrics["roc_auc"].value == approx(np.mean(by_fold[:4]))
    assert model.metrics["roc_auc"].lower < np.mean(by_fold[:4]) - 0.03
    assert model.metrics["accuracy"].value == approx(sum(f.rows * f.metrics["accuracy"] for f in model.folds) / 300)


def test_a_column_model_is_compared_with_a_learner_fold_by_fold(evaluate):
    random = np.random.default_rng(0)
    site = np.repeat([0, 1, 2], 100)
    x = random.normal(size=300) + 2 * site
    y = (x - 1.5 * site + 1.5 * random.normal(size=300) > 0.5).astype(int)
    spec = """task binary; target y; positive 1; model a { score x }; model v = svm { features x; kernel linear }
    baseline a; validate by site; metrics roc_auc; require roc_auc >= a.roc_auc"""
    results = evaluate(spec, {"x": x, "y": y, "site": site})
    pooled, by_fold = (model.metrics["roc_auc"].value for model in results.models.values())
    assert abs(pooled - by_fold) > 0.02
    assert results.comparisons["v"]["roc_auc"].value == 0
    assert results.verdict == "pass"


def test_with_one_cluster_in_each_fold_the_error_is_nadeau_and_bengios(evaluate):
    random = np.random.default_rng(0)
    y = np.tile([0, 0, 0, 1, 1, 1], 20)
    spec = "task binary; target y; positive 1; cluster c; model t = id3 { max_depth 1 }; validate leave_one_out"
    model = evaluate(spec, {"x": y + random.normal(size=120), "y": y, "c": np.arange(120) // 6}).models["t"]
    by_fold = [fold.metrics["roc_auc"] for fold in model.folds]
    assert model.metrics["roc_auc"].standard_error == approx(np.std(by_fold, ddof=1) * np.sqrt(1 / 20 + 1 / 19))
