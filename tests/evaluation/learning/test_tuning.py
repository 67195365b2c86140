import numpy as np
import pytest

from evalspec.diagnostics import DataError
from evalspec.evaluation.learning.rows import only_block

XOR = ["a,b,y", *["p,p,0", "p,q,1", "q,p,1", "q,q,0"] * 25]


def noisy(rows=150):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 2)).round(2)
    return ["a,b,y", *zip(*x.T, (x[:, 0] + random.normal(size=rows) > 0).astype(int), strict=True)]


@pytest.mark.parametrize(
    "metrics",
    [
        "metrics accuracy",
        "metrics roc_auc",
        "metrics log_loss",
        "metrics prevalence, accuracy",
        "model b = majority; metric lead = t.accuracy - b.accuracy; metrics lead, accuracy",
        "metric cost = (5 * fn + fp) / n; metrics cost",
        "metric profit = 3 * tp - fp; metrics profit",
    ],
)
def test_the_first_of_the_best_is_chosen_in_the_metrics_direction(learned, metrics):
    result = learned(f"model t = id3 {{ max_depth try 0, 3, 2 }}; {metrics}; validate folds 3", XOR)
    assert (result.models["t"].chosen, result.models["t"].options["max_depth"]) == ({"max_depth": 3}, 3)
    block = only_block(result.table)
    assert (block.outputs["t"]["prediction"] == block.truth["target"]).all()


@pytest.mark.parametrize(
    ("kind", "option", "values"),
    [
        ("id3", "max_depth", [1, 3, 9]),
        ("c45", "pruning", [0.01, 0.5]),
        ("id3", "threshold", [0.2, 0.6]),
        ("knn", "neighbors", [1, 15]),
        ("svm", "cost", [0.01, 10]),
    ],
)
def test_trials_score_as_five_folds_of_each_value_do(learned, kind, option, values):
    def accuracy(value, validate):
        block = only_block(learned(f"model m = {kind} {{ {option} {value} }}; validate {validate}", noisy()).table)
        return np.mean(block.outputs["m"]["prediction"] == block.truth["target"])

    tried = f"model m = {kind} {{ {option} try {', '.join(map(str, values))} }}; metrics accuracy; validate training"
    trials = learned(tried, noisy()).models["m"].tuning.trials
    assert [trial.options for trial in trials] == [{option: value} for value in values]
    assert [trial.held_out for trial in trials] == pytest.approx([accuracy(value, "folds 5") for value in values])
    assert [trial.training for trial in trials] == pytest.approx([accuracy(value, "training") for value in values])


def test_a_fold_chooses_without_its_own_rows(learned):
    lines = ["g,a,b,y", *[f"one,{line}" for line in XOR[1:]], *["two,p,p,0", "two,p,q,0", "two,q,p,1", "two,q,q,1"] * 3]
    result = learned("model t = id3 { max_depth try 0, 1, 2 }; metrics accuracy; validate by g", lines)
    assert only_block(result.table).outputs["t"]["prediction"].tolist() == [0, 0, 1, 1] * 25 + [0, 1, 1, 0] * 3


def test_two_options_make_a_grid(learned):
    result = learned("model t = id3 { max_depth try 1, 2; min_leaf try 60, 5 }; validate holdout 0.2", XOR).models["t"]
    assert (len(result.tuning.trials), result.chosen) == (4, {"max_depth": 2, "min_leaf": 5})


def test_a_metric_that_is_never_defined_chooses_nothing(learned):
    with pytest.raises(DataError, match="undefined on the inner folds"):
        learned("model t = id3 { threshold try 0.99, 1 }; metrics precision", XOR)
