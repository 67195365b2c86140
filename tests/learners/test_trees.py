import sys

import numpy as np
import pytest
from msgspec import structs
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evalspec.learners import entries, parallel, search, tree
from evalspec.learners.examples import Examples, Settings, Subset, TooManyFractions, is_nominal
from evalspec.learners.fitting import Trainer, TrainingFold
from evalspec.learners.pruning import expected_errors
from tests.learners.samples import answers, assert_same_outline, everything, fit, outline, random_examples

ID3, C45 = Settings(kind="id3"), Settings(kind="c45", min_leaf=2)


def smooth_examples(seed, rows, classes, missing=0.0, weighted=False):
    random = np.random.default_rng(seed)
    columns = list(random.normal(size=(4, rows)).astype(np.float32).astype(float))
    signal = columns[0] + columns[1] * columns[2] + random.normal(size=rows)
    target = signal.argsort().argsort() * classes // rows if classes else signal
    for column in columns:
        column[random.random(rows) < missing] = np.nan
    return Examples(columns, target, classes, random.uniform(0.1, 2, rows) if weighted else None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classes", "criterion"), [(2, "entropy"), (3, "gini"), (12, "entropy"), (0, "squared_error")])
def test_numeric_trees_are_scikit_learns(classes, criterion, weighted):
    examples = smooth_examples(1, 20_000, classes, weighted=weighted)
    points = np.column_stack(examples.columns)
    oracle = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        criterion=criterion, max_depth=4, min_samples_leaf=30
    ).fit(points, examples.target, examples.weight)
    ours = fit(examples, Settings(kind="id3", criterion=criterion, max_depth=4, min_leaf=30))
    np.testing.assert_allclose(answers(ours, examples).prediction, oracle.predict(points))
    importance = ours.forest.importance(4)
    np.testing.assert_allclose(importance / importance.sum(), oracle.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("classes", "criterion"), [(2, "gain"), (2, "gain_ratio"), (4, "gini"), (0, "gain")])
def test_narrowing_changes_nothing(monkeypatch, seed, classes, criterion):
    examples = smooth_examples(seed, 20_000, classes, missing=0.1 * (seed & 1), weighted=bool(seed & 2))
    examples.columns[3][:] = examples.columns[0]  # every one of its tests ties with another
    examples.columns[1][:] = examples.columns[1].round(2)
    settings = Settings(kind="id3", criterion=criterion, max_depth=5, min_leaf=[1, 700][seed % 3 == 0])
    monkeypatch.setattr(search, "PIECE", 1 << 13)
    monkeypatch.setattr(search, "narrowing_pays", lambda *_: True)
    narrowed = fit(examples, settings)
    monkeypatch.setattr(search, "narrowing_pays", lambda *_: False)
    plain = fit(examples, settings)
    assert outline(narrowed) == outline(plain)
    assert repr(narrowed.forest.working) == repr(plain.forest.working)


@pytest.mark.parametrize("settings", [ID3, C45])
@pytest.mark.parametrize("seed", range(4))
def test_count_equals_repeated_rows(settings, seed):
    examples = random_examples(seed, 150, 3, missing=0.1 * (seed & 1), weighted=bool(seed & 2))
    count = np.random.default_rng(seed).integers(1, 5, 150)
    repeated = Examples(
        [column.repeat(count) for column in examples.columns],
        examples.target.repeat(count),
        3,
        None if examples.weight is None else examples.weight.repeat(count),
    )
    assert_same_outline(outline(fit(examples, settings, count.astype(float))), outline(fit(repeated, settings)))


@pytest.mark.parametrize(("settings", "classes"), [(ID3, 2), (ID3, 0), (C45, 2)])
@pytest.mark.parametrize("unit", [1e-12, 3e15])
def test_units_do_not_matter(settings, classes, unit):
    examples = random_examples(5, 200, classes, missing=0.1, weighted=True)
    columns = [column if is_nominal(column) else column * unit for column in examples.columns]
    scaled = Examples(columns, examples.target if classes else examples.target * unit, classes, examples.weight * unit)
    expected = {path: (feature, 0, rows) for path, (feature, _, rows) in outline(fit(examples, settings)).items()}
    got = {path: (feature, 0, rows) for path, (feature, _, rows) in outline(fit(scaled, settings)).items()}
    assert len(expected) > 10
    assert_same_outline(got, expected)


@pytest.mark.parametrize("settings", [ID3, C45])
def test_huge_counts(settings):
    examples = Examples([np.array([1.0, 2, 3, 4])], np.array([0, 1, 1, 0]), 2)
    assert answers(fit(examples, settings, np.array([1e12, 3e12, 1e12, 2e12])), examples).prediction.tolist() == [
        0,
        1,
        1,
        0,
    ]


def test_a_large_offset_in_the_target_is_harmless():
    examples = random_examples(2, 100, 0)
    whole = structs.replace(examples, target=(examples.target * 10).round())
    assert outline(fit(structs.replace(whole, target=whole.target + 1e9), ID3)) == outline(fit(whole, ID3))


@pytest.mark.parametrize(
    "values",
    [(1.0, np.nextafter(1.0, 2)), (np.nextafter(1.0, 0), 1.0), (1e308, 1.7e308), (-1.7e308, 1.7e308), (0.0, 5e-324)],
)
@pytest.mark.parametrize("settings", [ID3, C45])
def test_any_two_numbers_can_be_told_apart(values, settings):
    examples = Examples([np.repeat(values, 4)], np.repeat([0, 1], 4), 2)
    assert answers(fit(examples, settings), examples).prediction.tolist() == examples.target.tolist()


@pytest.mark.parametrize("kind", ["id3", "c45"])
def test_trees_grown_together_equal_trees_grown_alone(kind):
    examples = random_examples(3, 300, 3, missing=0.1, weighted=True)
    samples = [Subset(np.flatnonzero(np.arange(300) % 5 != fold)) for fold in range(5)]
    candidates = [Settings(kind=kind, max_depth=depth, min_leaf=leaf) for depth in (0, 2, 5) for leaf in (2, 6)]
    rows = np.arange(300)
    answered = Trainer(examples).validate([TrainingFold(sample, rows) for sample in samples], candidates)
    for sample, together in zip(samples, answered, strict=True):
        own = Examples(
            [column[sample.rows] for column in examples.columns],
            examples.target[sample.rows],
            3,
            examples.weight[sample.rows],
        )
        for got, settings in zip(together, candidates, strict=True):
            alone = answers(fit(own, settings), examples)
            np.testing.assert_allclose(got.shares, alone.shares, rtol=1e-9)
            assert (got.prediction == alone.prediction).all()


def test_threads_change_no_bit(monkeypatch):
    examples = smooth_examples(0, 70_000, 2, missing=0.02, weighted=True)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(parallel, "default_threads", lambda threads=threads: threads)
        model = fit(examples, Settings(kind="id3", max_depth=6))
        results.append((outline(model), answers(model, examples).shares.tobytes()))
    assert results[0] == results[1]


@pytest.mark.parametrize(("settings", "run"), [(ID3, 1), (C45, 40)])
def test_nothing_recurses(settings, run):
    examples = Examples([np.arange(250.0 * run)], np.arange(250 * run) // run % 2, 2)
    fit(random_examples(0), settings)  # imports need a deep stack
    limit, depth, frame = sys.getrecursionlimit(), 0, sys._getframe()
    while frame := frame.f_back:
        depth += 1
    sys.setrecursionlimit(depth + 100)
    try:
        model = fit(examples, settings)
        prediction = answers(model, examples).prediction
    finally:
        sys.setrecursionlimit(limit)
    assert len(model.forest.levels) > 200
    assert (prediction == examples.target).all()


def test_rows_in_many_shares_are_applied_a_part_at_a_time(monkeypatch):
    examples = random_examples(0, 200, 3, missing=0.4)
    model = fit(examples, ID3)
    whole = answers(model, examples)
    monkeypatch.setattr(tree, "AT_ONCE", 20)
    parts = answers(model, examples)
    np.testing.assert_allclose(parts.shares, whole.shares)
    np.testing.assert_allclose(whole.shares.sum(axis=1), 1)
    assert (parts.prediction == whole.prediction).all()


def test_the_limit_on_fractions_is_for_one_tree(monkeypatch):
    labels = np.concatenate([np.arange(30).repeat(2), np.full(40, -1)])
    examples = Examples([np.zeros(100), labels], np.arange(100) // 2 % 2, 2)
    monkeypatch.setattr(entries, "MOST_FRACTIONS", 1500)
    assert len(list(Trainer(examples).validate([TrainingFold(everything(examples), np.arange(100))] * 3, [ID3]))) == 3
    monkeypatch.setattr(entries, "MOST_FRACTIONS", 1000)
    with pytest.raises(TooManyFractions) as raised:
        fit(examples, ID3)
    assert raised.value.feature == 1


def test_expected_errors_of_a_pure_leaf_are_the_binomial_limit():
    rows = np.array([1.0, 6, 9])
    rate = expected_errors(rows, np.zeros(3), 0.25) / rows
    np.testing.assert_allclose((1 - rate) ** rows, 0.25)
