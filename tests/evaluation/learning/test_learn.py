import math

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from evalspec.data.new_rows import read_new_rows
from evalspec.diagnostics import DataError
from evalspec.evaluation.learning import learner_run
from evalspec.evaluation.learning.predict import predict_rows
from evalspec.evaluation.learning.rows import only_block
from evalspec.learners import entries

REGRESSION = "task regression; target y"
PLANTS = ["soil,rain,y", *["clay,1,0"] * 3, *["clay,5,1"] * 2, *["peat,1,1"] * 3]


def test_a_tree_is_recorded_with_its_working(learned):
    result = learned("model t = id3 { features soil, rain }; validate training", PLANTS).models["t"]
    root, clay, peat, dry, wet = result.tree.nodes
    entropy = -sum(share * math.log2(share) for share in (3 / 8, 5 / 8))
    left = -5 / 8 * sum(share * math.log2(share) for share in (0.6, 0.4))
    assert (root.rows, root.distribution, root.entropy) == (8, {"0": 3, "1": 5}, pytest.approx(entropy))
    soil, rain = root.candidates
    assert (soil.conditional_entropy, soil.gain) == pytest.approx((left, entropy - left))
    assert soil.gain_ratio == pytest.approx((entropy - left) / entropy)
    assert (rain.feature, rain.threshold, rain.conditional_entropy) == ("rain", 3, pytest.approx(0.75))
    assert [(node.parent, node.condition, node.feature) for node in (clay, peat, dry, wet)] == [
        (0, "soil = clay", "rain"),
        (0, "soil = peat", None),
        (1, "rain <= 3", None),
        (1, "rain > 3", None),
    ]
    assert (result.tree.leaves, result.tree.depth, result.tree.training_accuracy) == (3, 2, 1)
    assert result.tree.importance == pytest.approx({"rain": left / entropy, "soil": 1 - left / entropy})
    assert result.options == {"criterion": "gain", "min_leaf": 1, "min_gain": 0}


def test_a_large_tree_is_cut_short_between_families(learned):
    random = np.random.default_rng(0)
    rows = [(*(f"v{code}" for code in row), row.sum() % 2) for row in random.integers(0, 7, (4000, 4))]
    tree = learned("model t = id3; validate training", ["a,b,c,d,y", *rows]).models["t"].tree
    assert 1990 < len(tree.nodes) <= 2000 < tree.leaves + 400
    assert [node.id for node in tree.nodes] == list(range(len(tree.nodes)))
    held = np.bincount([node.parent for node in tree.nodes[1:]], [node.rows for node in tree.nodes[1:]])
    assert all(rows in (0, node.rows) for rows, node in zip(held, tree.nodes, strict=False))


def test_each_row_is_scored_by_the_model_that_did_not_see_it(learned):
    x = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32).astype(float)
    y = x[:, 0] + x[:, 1] ** 2
    result = learned("model t = id3 { max_depth 3; min_leaf 8 }", ["a,b,y", *np.c_[x, y].tolist()], REGRESSION)
    block = only_block(result.table)
    oracle = DecisionTreeRegressor(max_depth=3, min_samples_leaf=8)
    expected = cross_val_predict(oracle, x, y, cv=PredefinedSplit(block.fold))
    np.testing.assert_allclose(block.outputs["t"]["prediction"], expected)
    assert (result.validation.folds, np.bincount(block.fold).tolist()) == (10, [20] * 10)
    assert result.training_scores["t"] == pytest.approx(oracle.fit(x, y).score(x, y))


@pytest.mark.parametrize("kind", ["id3", "c45", "knn", "svm", "majority"])
@pytest.mark.parametrize("validate", ["folds 3", "holdout 0.4", "leave_one_out", "training"])
def test_count_equals_repeated_rows(learned, kind, validate):
    rows = [("a", 1, 1, 7), ("a", 4, 0, 2), ("b", 2, 0, 6), ("b", 9, 1, 1), ("a", 7, 1, 4)]

    def outcomes(statement, lines):
        statements = f"model m = {kind} {{ features k, x }}; validate {validate}; slice by x; {statement}"
        block = only_block(learned(statements, ["k,x,y,n", *lines]).table)
        cell = block.labels["x"].astype(int) * 2 + block.outputs["m"]["prediction"]
        return np.bincount(cell, block.count, 20).tolist()

    assert outcomes("count n", rows) == outcomes("", [row for row in rows for _ in range(row[3])])


def test_rows_split_over_folds_are_counted_once(learned):
    result = learned("count n; model t = id3", ["x,y,n", "a,1,3000000000000", "b,0,1000000000000"])
    block = only_block(result.table)
    assert (result.table.rows.scored, block.rows, block.count.sum()) == (2, 20, 4e12)
    assert (block.outputs["t"]["prediction"] == block.truth["target"]).all()


YEARS = [
    "year,who,x,y,old",
    *[f"2025,p{n},a,1,1" for n in range(4)],
    *["2025,q,b,0,1"] * 4,
    "2026,r,a,0,0",
    "2026,s,b,0,1",
]


@pytest.mark.parametrize("learner", ["", "model t = id3 { features x };"])
def test_all_models_are_scored_on_the_held_out_rows(learned, learner):
    result = learned(
        f"{learner} cluster who; model old {{ prediction old }}; validate on rows where year >= 2026", YEARS
    )
    block = only_block(result.table)
    assert (result.table.rows.scored, block.fold, sorted(block.cluster)) == (2, None, [0, 1])
    assert block.outputs["old"]["prediction"].tolist() == [0, 1]
    assert (result.validation.detail, result.validation.folds) == ("year >= 2026", bool(learner))
    if learner:
        assert (block.outputs["t"]["prediction"].tolist(), result.models["t"].tree.nodes[0].rows) == ([1, 0], 8)


def test_folds_by_a_column_carry_its_labels(learned):
    result = learned("model t = id3 { features x }; validate by year", YEARS)
    assert result.fold_names == ["2025", "2026"]
    assert only_block(result.table).outputs["t"]["prediction"].tolist() == [0] * 8 + [1, 0]


def test_probabilities_are_smoothed_and_a_threshold_applies_to_them(learned):
    lines = ["x,y", *["a,1"] * 2, *["a,0"] * 6, *["b,0"] * 3]
    result = learned("model t = id3 { threshold 0.3 }; model plain = id3; validate training", lines)
    outputs = only_block(result.table).outputs
    np.testing.assert_allclose(outputs["t"]["probability"], [0.3] * 8 + [0.2] * 3)
    assert outputs["t"]["prediction"].tolist() == [1] * 8 + [0] * 3
    assert not outputs["plain"]["prediction"].any()
    assert result.models["t"].threshold == 0.3
    assert [node.prediction for node in result.models["t"].tree.nodes] == ["0", "1", "0"]


def test_cases_have_paths(learned):
    cases = "predict { soil clay; rain 9 }; predict { soil sand; rain 1 }; predict { soil clay }"
    result = learned(f"model t = id3 {{ features soil, rain }}; model k = knn {{ neighbors 1 }}; {cases}", PLANTS)
    assert [(each.prediction, each.path) for each in result.predictions if each.model == "t"] == [
        ("1", ["soil = clay", "rain > 3"]),
        ("1", ["soil = sand (no branch)"]),
        ("0", ["soil = clay", "rain is missing"]),
    ]
    assert result.predictions[0].probabilities == {"0": 0.25, "1": 0.75}
    assert (result.predictions[1].model, result.predictions[1].prediction) == ("k", "1")
    assert any("1 of 3 new cases" in each.message for each in result.findings)


def test_new_rows_are_answered_by_the_model_that_is_shown(opened, tmp_path):
    def predicted(spec, table):
        return predict_rows(spec, table, read_new_rows(spec, table, tmp_path / "new.csv"), "t")

    statements = "model t = id3 { features x }; validate on rows where year >= 2026"
    result = opened(predicted, statements, YEARS, new=["x", "a", "b", "c"])
    np.testing.assert_allclose(result.outputs["probability"], [5 / 6, 1 / 6, 0.5])
    assert [each.code for each in result.findings] == ["unseen_value"]


@pytest.mark.parametrize(
    ("statements", "lines", "says"),
    [
        ("model t = id3", ["x,y", "a,1", "b,1"], 'every training row is of the class "1"'),
        ("model t = id3", ["x,y", *[f"k{n},{n % 2}" for n in range(30)]], "no usable feature"),
        ("model t = knn", ["x,y", ",1", ",0"], "no usable feature"),
        ("model t = majority", ["x,y", "a,1"], "only one row"),
        ("model t = id3; cluster year", YEARS, "10 folds need as many clusters, and there are only 2"),
        ("model t = id3; validate on rows where year > 2030", YEARS, "no rows to validate on"),
        ("model t = id3; validate on rows where year > 2000", YEARS, "no rows to train on"),
        ("model t = id3; cluster x; validate by year", YEARS, '2 of the clusters in "x"'),
        ("model t = id3; validate by g", ["g,x,y", "a,1,1", "a,2,0"], '"g" is "a" in every row'),
        ("model t = id3; validate by g", ["g,x,y", "a,1,1", "b,2,0", ",2,0"], '"g" is missing in 1'),
    ],
)
def test_what_cannot_be_learned_is_refused(learned, statements, lines, says):
    with pytest.raises(DataError, match=says):
        learned(statements, lines)


@pytest.mark.parametrize(
    ("module", "limit", "statements", "says"),
    [
        (learner_run, "MOST_FOLDS", "model t = id3; validate leave_one_out", "fitted 120 times"),
        (learner_run, "MOST_KERNEL_WORK", "model t = svm", "could run for hours"),
        (entries, "MOST_FRACTIONS", "model t = id3", 'the rows that lack "x"'),
    ],
)
def test_stated_limits(learned, monkeypatch, module, limit, statements, says):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(DataError, match=says):
        learned(statements, ["x,y", *[f"k{n // 2},{n // 2 % 2}" for n in range(60)], *[",1"] * 60])


@pytest.mark.parametrize(("kind", "role"), [("svm", "score"), ("knn", "probability"), ("id3", "probability")])
def test_a_score_speaks_of_the_positive_class(learned, kind, role):
    lines = ["x,y", *((x, int(x >= 10)) for x in [*range(20)] * 3)]
    for positive in (0, 1):
        result = learned(
            f"model m = {kind}; validate training", lines, task=f"task binary; target y; positive {positive}"
        )
        block = only_block(result.table)
        score, is_positive = block.outputs["m"][role], block.truth["target"] == positive
        assert score[is_positive].min() > score[~is_positive].max()
