import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score, roc_auc_score

from evalspec.metrics.engine import sorted_scores
from evalspec.metrics.engine.groups import Grouping
from tests.metrics.samples import made_up, measured

AWKWARD = [-1.7e308, -1, -5e-324, -0.0, 0.0, 5e-324, 1, np.nextafter(1, 2), 1.7e308]


@pytest.mark.parametrize("groups", [1, 3, 150])
@pytest.mark.parametrize("scores", ["awkward", "mostly one", "signed", "sorted"])
def test_any_scores_in_any_number_of_groups(scores, groups, monkeypatch):
    monkeypatch.setattr(sorted_scores, "RANGE_ROWS", 500)
    monkeypatch.setattr(sorted_scores, "STRETCH_CELLS", 200)
    random, rows = np.random.default_rng(groups), 6000
    score = {
        "awkward": random.choice(AWKWARD, rows),
        "mostly one": np.where(random.random(rows) < 0.7, 0.25, random.normal(size=rows)),
        "signed": random.normal(size=rows),
        "sorted": np.linspace(-1, 1, rows),
    }[scores]
    data = replace(made_up("binary", 0, rows), score=score, group=random.integers(0, groups, rows).astype(np.int16))
    grouping, ranks = Grouping(groups, lambda block: block.labels["group"]), np.unique(score, return_inverse=True)[1]
    for name, expected in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        found = measured(name, data, grouping, blocks=4)[0]
        for group in {0, groups // 2, groups - 1}:
            own = data.group == group
            assert_allclose(found[group], expected(data.truth[own], ranks[own]), rtol=1e-12)


def test_a_light_group_keeps_its_digits_beside_a_heavy_one():
    data = made_up("binary", 0)
    light = data.group == 1
    weight = np.random.default_rng(0).random(150) * np.where(light, 1e-14, 1)
    found = measured("average_precision", replace(data, weight=weight), Grouping(3, lambda b: b.labels["group"]))
    expected = average_precision_score(data.truth[light], data.score[light], sample_weight=weight[light])
    assert_allclose(found[0, 1], expected, rtol=1e-12)


@pytest.mark.parametrize("crowded", [0, 0.5, 1])
def test_weights_follow_scores_that_differ_only_in_their_last_digits(crowded):
    random, rows = np.random.default_rng(0), 3000
    close = 0.5 + random.integers(0, 500, rows) * 2.0**-53
    score = np.where(random.random(rows) < crowded, close, 10 ** random.uniform(-300, 300, rows))
    data = replace(made_up("binary", 0, rows), score=score, weight=random.lognormal(size=rows))
    expected = roc_auc_score(data.truth, score, sample_weight=data.weight)
    assert_allclose([measured("roc_auc", data, blocks=blocks)[0, 0] for blocks in (1, 2, 7)], expected, rtol=1e-12)
