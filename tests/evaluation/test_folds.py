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
