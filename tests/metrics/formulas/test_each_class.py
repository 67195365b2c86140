"""Many classes: the shared and compact ways give what one class, or one slice, gives alone."""

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose

from evalspec.blocks.memory import MemoryEngine
from evalspec.metrics.engine import confusion_cells
from evalspec.metrics.engine.groups import EVERYONE, Grouping
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor
from evalspec.metrics.fit import Estimand
from evalspec.metrics.formulas.confusion import TallyFormula
from evalspec.metrics.intervals import variance
from evalspec.metrics.intervals.variance import Pair
from evalspec.metrics.measurer import Measurer
from tests.metrics.samples import BY_GROUP, GROUPS, MODEL, Data, estimand_of, setting_of, task_of

METRICS = task_of("multiclass").metrics
CLASSES, ROWS = 12, 240
TALLIES = [metric for metric in METRICS.values() if isinstance(metric.compute, TallyFormula)]
DESIGNS = ["plain", "weight", "count", "cluster", "weight count cluster"]


def many_classes(design, groups=GROUPS):
    """Class 0 is the majority, 1 is always right, 2 is never predicted and 3 never true; some answers are no class."""
    random = np.random.default_rng(len(design))
    truth = np.where(random.random(ROWS) < 0.55, 0, random.choice([1, 2, *range(4, CLASSES)], ROWS))
    is_right = (truth == 1) | ((truth != 2) & (random.random(ROWS) < 0.7))
    prediction = np.where(is_right, truth, random.choice([0, *range(3, CLASSES + 1)], ROWS))
    columns = {
        "weight": random.lognormal(size=ROWS),
        "count": random.integers(1, 4, ROWS) * 1.0,
        "cluster": np.arange(ROWS) // 6,
    }
    own = {name: values for name, values in columns.items() if name in design}
    return Data("one class", truth.astype(np.int8), prediction.astype(np.int8), random.integers(0, groups, ROWS), **own)


def measured(data, estimands):
    blocks = [data.take(rows).block() for rows in np.split(np.arange(len(data.truth)), [120]) if len(rows)]
    found = Measurer(ScoredSample(MemoryEngine(1).blocks(blocks), setting_of("multiclass", CLASSES))).estimates(
        estimands, 0.95
    )
    return np.array([[own.value, own.lower, own.upper, own.standard_error] for own in found])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", [metric.name for metric in TALLIES if metric.one_class])
def test_all_classes_at_once_equal_each_alone(name, design):
    data = many_classes(design)
    for grouping in (EVERYONE, BY_GROUP):
        estimands = [replace(estimand_of(name, data, grouping), label=label) for label in range(CLASSES)]
        alone = np.concatenate([measured(data, [estimand]) for estimand in estimands])
        assert np.isfinite(alone[:, 1]).any()
        assert_allclose(measured(data, estimands), alone, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", [metric.name for metric in TALLIES if not metric.one_class])
def test_slices_that_lack_most_classes(name, design, monkeypatch):
    data, grouping = many_classes(design, groups=60), Grouping(60, lambda block: block.labels["group"])
    estimand = Estimand(METRICS[name], estimand_of(name, data).model, grouping)
    monkeypatch.setattr("evalspec.metrics.engine.groups.SHORT_TABLE", 0)
    compact = measured(data, [estimand])
    monkeypatch.undo()
    monkeypatch.setattr(confusion_cells.Confusion, "compact", property(lambda whole: whole))
    assert np.isfinite(compact[0, 1]).any()
    assert_allclose(compact, measured(data, [estimand]), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("design", DESIGNS)
def test_many_pairs_at_once_equal_each_alone(design, monkeypatch):
    monkeypatch.setattr(variance, "_MANY_PAIRS", 2)
    data, rival = many_classes(design), Predictor("rival")
    block = data.block()
    block = replace(block, outputs=block.outputs | {"rival": {"prediction": np.roll(data.prediction, 1) % 5}})
    pairs = [
        Pair(
            Estimand(METRICS["f1"], MODEL, BY_GROUP, label),
            Estimand(METRICS["specificity"], rival, grouping, label),
            pinned,
        )
        for label in range(CLASSES)
        for grouping, pinned in ((BY_GROUP, None), (EVERYONE, 0))
    ]

    def correlations(some):
        measurer = Measurer(ScoredSample(MemoryEngine(1).blocks([block]), setting_of("multiclass", CLASSES)))
        measurer.estimates([estimand for pair in some for estimand in (pair.first, pair.second)], 0.95, some)
        return [measurer.correlation(pair, None) for pair in some]

    alone = np.concatenate([correlations([pair]) for pair in pairs])
    assert np.abs(alone).max() > 0.05
    assert_allclose(correlations(pairs), alone, atol=1e-9)
