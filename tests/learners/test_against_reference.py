import numpy as np
import pytest

from evalspec.learners.examples import Settings
from tests.learners import reference
from tests.learners.samples import (
    answers,
    assert_same_outline,
    fit,
    outline,
    random_examples,
    reference_outline,
    reference_rows,
)


def drawn(seed, classes, rows):
    """Examples that have gaps, weights and counts in every combination as the seed goes from 0 to 7."""
    examples = random_examples(seed, rows, classes, missing=0.15 * (seed & 1), weighted=bool(seed & 2))
    return examples, np.random.default_rng(seed).integers(1, 4, rows).astype(float) if seed & 4 else None


def assert_agree(tree, expected, examples, seed):
    assert_same_outline(outline(tree), reference_outline(expected))
    new = random_examples(seed + 1000, 30, examples.classes, missing=0.2)
    new.columns[3][:3] = 9  # never seen
    got = answers(tree, new)
    values = [row.values for row in reference_rows(new)]
    plain, smoothed = (
        np.array([reference.shares(expected, row, new.classes, add) for row in values]) for add in (0, 1)
    )
    if not new.classes:
        np.testing.assert_allclose(got.prediction, plain[:, 0], atol=1e-9)
        return
    assert got.prediction.tolist() == plain.round(9).argmax(axis=1).tolist()
    np.testing.assert_allclose(got.shares, smoothed)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("classes", "criterion"), [(2, "gain"), (3, "gain_ratio"), (2, "gini"), (7, "gain"), (7, "gini"), (0, "variance")]
)
def test_id3(seed, classes, criterion):
    examples, count = drawn(seed, classes, 45)
    options = [{}, {"min_leaf": 3}, {"min_gain": 0.1, "max_depth": 4}][seed % 3]
    tree = fit(examples, Settings(kind="id3", criterion=criterion, **options), count)
    assert_agree(tree, reference.id3(reference_rows(examples, count), criterion, **options), examples, seed)


@pytest.mark.parametrize("seed", range(17))  # under the last, a raised subtree gains a branch
@pytest.mark.parametrize(("classes", "pruning"), [(2, 0.25), (3, 0.1), (6, 0.25), (3, None)])
def test_c45(seed, classes, pruning):
    examples, count = drawn(seed, classes, 120)
    options = {"min_leaf": 1 + seed % 3, "pruning": pruning} | ({"max_depth": 3} if seed % 5 == 4 else {})
    tree = fit(examples, Settings(kind="c45", **options), count)
    assert_agree(tree, reference.c45(reference_rows(examples, count), **options), examples, seed)
