from fractions import Fraction

import numpy as np
import pytest
from msgspec import structs
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from evalspec.learners import neighbors, preparing, svm
from evalspec.learners.examples import Examples, NotConverged, Settings, Subset
from evalspec.learners.fitting import Trainer, TrainingFold
from tests.learners.samples import answers, fit, random_examples

KNN, SVM, MAJORITY = Settings(kind="knn"), Settings(kind="svm"), Settings(kind="majority")
TRAINING, NEW = np.arange(150), np.arange(150, 200)


def untied(classes):
    examples = random_examples(0, 200, classes, missing=0.1)
    examples.columns[0][:] = np.random.default_rng(0).normal(size=200) + np.nan_to_num(examples.columns[0])
    examples.columns[3][-5:] = 8  # a label that training lacks
    return examples


def pipeline(examples, model):
    """scikit-learn's own preparation, fitted on the training rows; and the new rows for it."""
    points = np.column_stack(examples.columns)
    labels = make_pipeline(
        SimpleImputer(missing_values=-1, strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    numbers = make_pipeline(StandardScaler(), SimpleImputer())
    prepare = make_column_transformer((numbers, [0, 2]), (labels, [1, 3, 4]))
    return make_pipeline(prepare, model).fit(points[TRAINING], examples.target[TRAINING]), points[NEW]


def held_out(examples, settings):
    return Trainer(examples).fit(Subset(TRAINING), settings).answer(examples.columns, NEW)


@pytest.mark.parametrize("most_dense", [0, 100])
def test_knn_is_scikit_learns_pipeline(monkeypatch, most_dense):
    monkeypatch.setattr(preparing, "MOST_DENSE", most_dense)
    oracle, points = pipeline(untied(3), KNeighborsClassifier())
    got = held_out(untied(3), KNN)
    np.testing.assert_allclose(got.shares, oracle.predict_proba(points))
    assert (got.prediction == oracle.predict(points)).all()
    oracle, points = pipeline(untied(0), KNeighborsRegressor())
    np.testing.assert_allclose(held_out(untied(0), KNN).prediction, oracle.predict(points), atol=1e-12)


@pytest.mark.parametrize("most_dense", [0, 100])
@pytest.mark.parametrize("options", [{}, {"kernel": "linear", "cost": 0.1}, {"gamma": 0.5}])
def test_svm_is_scikit_learns_pipeline(monkeypatch, most_dense, options):
    monkeypatch.setattr(preparing, "MOST_DENSE", most_dense)
    settings = Settings(kind="svm", **options)
    theirs = {"C" if name == "cost" else name: value for name, value in options.items()}
    oracle, points = pipeline(untied(2), SVC(**theirs))
    got = held_out(untied(2), settings)
    np.testing.assert_allclose(got.margin, oracle.decision_function(points), atol=5e-3)
    assert (got.prediction == oracle.predict(points)).all()
    oracle, points = pipeline(untied(3), SVC(**theirs))
    assert (held_out(untied(3), settings).prediction == oracle.predict(points)).all()
    oracle, points = pipeline(untied(0), TransformedTargetRegressor(SVR(**theirs), transformer=StandardScaler()))
    np.testing.assert_allclose(held_out(untied(0), settings).prediction, oracle.predict(points), atol=1e-2)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_large_linear_svm_is_close_to_the_exact_one(monkeypatch, classes):
    settings = Settings(kind="svm", kernel="linear")
    exact = held_out(untied(classes), settings)
    monkeypatch.setattr(svm, "MOST_EXACT_ROWS", 0)
    quick = held_out(untied(classes), settings)
    assert np.corrcoef(*(each.margin if classes else each.prediction for each in (exact, quick)))[0, 1] > 0.98


@pytest.mark.parametrize(
    ("settings", "field", "tolerance"), [(KNN, "shares", 1e-12), (SVM, "margin", 1e-2), (MAJORITY, "prediction", 0)]
)
def test_count_equals_repeated_rows_and_weights_have_no_unit(settings, field, tolerance):
    examples = structs.replace(untied(2), weight=np.random.default_rng(0).uniform(0.2, 2, 200))
    count = np.random.default_rng(1).integers(1, 5, 200)
    rows = np.random.default_rng(2).permutation(np.arange(200).repeat(count))
    repeated = Examples(
        [column[rows] for column in examples.columns], examples.target[rows], 2, 1e6 * examples.weight[rows]
    )
    counted = answers(fit(examples, settings, count.astype(float)), examples)
    expected = answers(fit(repeated, settings), examples)
    np.testing.assert_allclose(getattr(counted, field), getattr(expected, field), atol=tolerance)


def test_an_svm_that_does_not_converge_gives_no_answer(monkeypatch):
    monkeypatch.setattr(svm, "MOST_STEPS", 1000)
    with pytest.raises(NotConverged):
        fit(untied(2), Settings(kind="svm", kernel="linear"), np.full(200, 1e9))


@pytest.mark.parametrize("tied", [False, True])
def test_numbers_of_neighbours_tried_together_answer_as_they_do_alone(tied):
    examples = untied(3)
    if tied:
        examples = structs.replace(examples, columns=[examples.columns[feature] for feature in (1, 3, 4)])
    candidates = [Settings(kind="knn", neighbors=k) for k in (1, 500, 7, 20)]
    (together,) = Trainer(examples).validate([TrainingFold(Subset(TRAINING), NEW)], candidates)
    for got, settings in zip(together, candidates, strict=True):
        assert got.shares.tobytes() == held_out(examples, settings).shares.tobytes()


@pytest.mark.parametrize("most_searched", [0, 500])
@pytest.mark.parametrize("features", ["grid", "labels", "many labels"])
@pytest.mark.parametrize("k", [1, 5, 500])
def test_rows_at_the_same_distance_share_the_vote(monkeypatch, most_searched, features, k):
    monkeypatch.setattr(neighbors, "MOST_SEARCHED", most_searched)
    random = np.random.default_rng(k)
    target = random.integers(0, 2, 200)
    if features == "grid":  # two columns of one spread, so that whole numbers give the order of distances exactly
        whole = random.integers(0, 12, (200, 2))
        whole[TRAINING, 1] = random.permutation(whole[TRAINING, 0])
        columns, distance = list(1000 + whole.T / 10), np.square(whole[:, None] - whole).sum(axis=2)
    else:
        labels = 4 if features == "labels" else 60
        whole = np.column_stack([random.permutation(150) % labels for _ in range(4)])
        whole = np.vstack([whole, random.integers(0, labels, (50, 4))])
        columns, distance = list(whole.T.astype(np.int8)), (whole[:, None] != whole).sum(axis=2)
    expected = []
    for own in distance[np.ix_(NEW, TRAINING)]:
        votes = min(k, len(own))
        edge = np.sort(own)[votes - 1]
        nearer, tied = target[TRAINING][own < edge], target[TRAINING][own == edge]
        expected.append(float((nearer.sum() + Fraction(int(tied.sum()), len(tied)) * (votes - len(nearer))) / votes))
    got = held_out(Examples(columns, target, 2), Settings(kind="knn", neighbors=k))
    assert got.shares[:, 1].tolist() == expected


def test_identical_rows_all_vote():
    examples = Examples([np.zeros(100, np.int8)], (np.arange(100) >= 30).astype(int), 2)
    np.testing.assert_allclose(answers(fit(examples, KNN), examples).shares[:, 1], 0.7)


@pytest.mark.parametrize("settings", [KNN, SVM, MAJORITY])
def test_a_fold_with_one_class_and_no_values(settings):
    examples = Examples([np.array([np.nan, np.nan, 1]), np.array([-1, -1, 0])], np.array([1, 1, 0]), 2)
    assert answers(Trainer(examples).fit(Subset(np.arange(2)), settings), examples).prediction.tolist() == [1, 1, 1]


def test_majority_is_weighted_and_has_no_score():
    examples = Examples([], np.array([0, 0, 1]), 2, np.array([1.0, 1, 3]))
    got = answers(fit(examples, MAJORITY), examples)
    assert (got.prediction.tolist(), got.shares, got.margin) == ([1, 1, 1], None, None)
    numbers = Examples([], np.array([1.0, 2, 4]), 0, examples.weight)
    assert answers(fit(numbers, MAJORITY), numbers).prediction.tolist() == pytest.approx([3] * 3)
