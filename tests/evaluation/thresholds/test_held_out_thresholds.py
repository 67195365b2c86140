import numpy as np
import pytest
from pytest import approx

from evalspec.blocks.block import Block
from evalspec.blocks.memory import MemoryEngine
from evalspec.evaluation.thresholds.streamed_folds import dealt
from evalspec.metrics.engine import sorted_scores
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor
from tests.metrics.samples import setting_of

BINARY = "task binary; target y; positive 1; "
SPEC = BINARY + "model m { score s }; suggest threshold minimize 2 * fn + fp subject to fp <= 0.3 * n; "


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 200)
    s = y + random.normal(size=200)
    return {"y": y, "s": s, "tied": s.round(), "k": random.integers(1, 100, 200), "who": np.arange(200) // 4}


def in_folds(y, s, *, blocks=1, seed=0, **columns):
    """The truth, score, fold and copies of each piece."""
    whole = Block(rows=len(y), truth={"target": y}, outputs={"m": {"score": s}}, **columns)
    parts = MemoryEngine().blocks([whole.take(own) for own in np.array_split(np.arange(len(y)), blocks)])
    return np.hstack(
        dealt(ScoredSample(parts, setting_of("binary")), Predictor("m"), 3, seed).collect(
            lambda b: [
                b.truth["target"],
                b.outputs["m"]["score"],
                b.fold,
                np.ones(b.rows) if b.count is None else b.count,
            ]
        )
    )


def totals(pieces):
    kinds, kind = np.unique(pieces[:3], axis=1, return_inverse=True)
    return kinds.tolist(), np.bincount(kind.ravel(), pieces[3]).tolist()


def test_folds_do_not_depend_on_order_blocks_or_count(rows):
    y, s, k = rows["y"], rows["tied"], rows["k"]
    expected = totals(in_folds(y, s, count=k.astype(float)))
    assert totals(in_folds(y[::-1], s[::-1], count=k[::-1].astype(float), blocks=7)) == expected
    assert totals(in_folds(y.repeat(k), s.repeat(k), blocks=30)) == expected
    assert totals(in_folds(y, s, count=k.astype(float), seed=1)) != expected


@pytest.mark.parametrize("copies", [1, 40, 10**9])
def test_copies_fall_in_a_fold_as_if_by_chance(copies):
    _, s, fold, count = in_folds(np.zeros(4000, int), np.arange(4000.0), count=np.full(4000, float(copies)))
    assert (np.bincount(s.astype(int), count) == copies).all()
    for own in (0, 5):
        taken = np.bincount(s.astype(int), count * (fold == own))
        assert (taken.mean(), taken.var()) == approx((copies / 8, copies * 7 / 64), rel=0.12)


def test_clusters_stay_whole_and_identical_ones_are_spread():
    y, s, who = np.tile([0, 1], 200), np.tile([0.2, 0.7], 200), np.arange(400) // 2
    pieces = in_folds(y, s, cluster=who, blocks=4)
    assert (pieces[2, ::2] == pieces[2, 1::2]).all()
    assert len(set(pieces[2])) == 8
    assert totals(pieces) == totals(in_folds(y, s, cluster=who))


@pytest.mark.parametrize("design", ["", "count k", "weight k", "cluster who"])
def test_each_row_is_judged_by_the_threshold_that_the_other_folds_choose(evaluate, rows, design):
    [found] = evaluate(SPEC + "report { min_rows 1 }; " + design, rows).models["m"].suggestions
    role = design.partition(" ")[0]
    column = {role: rows["who"] if role == "cluster" else rows["k"] * 1.0} if role else {}
    y, s, fold, mass = in_folds(rows["y"], rows["s"], **column)
    mass = rows["k"] / rows["k"].mean() if "weight" in column else mass

    def cost(among, threshold):
        return np.sum((mass * np.where(s >= threshold, 1 - y, 2 * y))[among])

    total = 0
    for own in set(fold):
        rest = fold != own
        allowed = [
            t for t in np.unique(s[rest])[::-1] if np.average(((s >= t) & (y == 0))[rest], weights=mass[rest]) <= 0.3
        ]
        total += cost(~rest, min(allowed, key=lambda t, rest=rest: round(cost(rest, t), 9)))
    assert found.held_out.value == approx(total)
    assert found.held_out.lower < total < found.held_out.upper
    assert found.held_out_metrics.keys() == found.metrics.keys()


def test_on_noise_the_held_out_value_is_not_flattered(evaluate):
    random, values = np.random.default_rng(0), []
    for _ in range(25):
        noise = {"y": random.integers(0, 2, 100), "s": random.random(100)}
        [found] = (
            evaluate(BINARY + "model m { score s }; suggest threshold maximize youden", noise).models["m"].suggestions
        )
        values.append((found.value, found.held_out.value))
    chosen, held_out = np.mean(values, axis=0)
    assert chosen > 0.09 > 0.05 > abs(held_out)


def test_a_lower_score_may_be_the_positive_one(evaluate, rows):
    [upright] = evaluate(SPEC, rows).models["m"].suggestions
    flipped = SPEC.replace("score s", "score s lower_is_positive")
    [found] = evaluate(flipped, rows | {"s": -rows["s"]}).models["m"].suggestions
    assert (found.threshold, found.held_out) == (-upright.threshold, upright.held_out)


@pytest.mark.parametrize("goal", ["maximize f1", "maximize recall - 1e-9 * tn", "minimize selection_rate"])
@pytest.mark.parametrize("stretch", [1, 1000])
def test_the_threshold_is_no_ones_score_but_selects_the_same_rows(evaluate, rows, monkeypatch, goal, stretch):
    monkeypatch.setattr(sorted_scores, "STRETCH_CELLS", stretch)
    spec, few = f"{BINARY}model m {{ score s }}; suggest threshold {goal}; ", {name: rows[name][:50] for name in "ys"}
    [rounded], [exact] = (evaluate(spec + more, few).models["m"].suggestions for more in ("", "report { min_rows 1 }"))
    assert exact.threshold in few["s"] and rounded.threshold not in few["s"]
    assert (rounded.value, rounded.metrics) == (exact.value, exact.metrics)


def test_one_cluster_cannot_be_held_out(evaluate, rows):
    [found] = evaluate(SPEC + "cluster who", rows | {"who": [1] * 200}).models["m"].suggestions
    assert (found.held_out.value, found.held_out.reason) == (
        None,
        "there are too few rows or clusters to hold some out",
    )
