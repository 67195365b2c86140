"""The intervals of the metrics that noise raises, on populations whose true values are known in closed form."""

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx
from scipy import stats

from evalspec.blocks.block import Block
from evalspec.blocks.memory import MemoryEngine
from evalspec.metrics.builtin.psi import PSI, Binning
from evalspec.metrics.builtin.psi_interval import Psi
from evalspec.metrics.engine.groups import Grouping
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor
from evalspec.metrics.fit import Estimand
from evalspec.metrics.measurer import Measurer
from tests.metrics.samples import setting_of, task_of

SAMPLES, ROWS = 600, 200
BY_SAMPLE = Grouping(SAMPLES, lambda block: block.labels["sample"])


def measured(estimand, truth, score, copies=1):
    """With copies, each row is a cluster of that many alike, which adds nothing to what is known."""
    rows = np.arange(SAMPLES * ROWS).repeat(copies)
    block = Block(
        rows=len(rows),
        truth={"target": truth[rows].astype(np.int8)},
        outputs={"m": {"prediction": truth[rows].astype(np.int8), "score": score[rows]}},
        labels={"sample": rows // ROWS},
        fold=(rows % 10).astype(np.int8),
        cluster=rows if copies > 1 else None,
    )
    return Measurer(ScoredSample(MemoryEngine(1).blocks([block]), setting_of("binary"))).estimates([estimand], 0.95)[0]


def of_scores(name, distance, argument=None, by_fold=False, copies=1, rounded=False):
    """30% of the rows are positive, and their normal scores are higher by `distance`."""
    random = np.random.default_rng(0)
    truth = random.random(SAMPLES * ROWS) < 0.3
    score = random.normal(distance * truth)
    estimand = Estimand(task_of("binary").metrics[name], Predictor("m", by_fold=by_fold), BY_SAMPLE, 1, argument)
    return measured(estimand, truth, np.floor(score) if rounded else score, copies)


def misses(found, truth):
    assert np.isfinite(found.lower).all()
    return np.mean(found.lower > truth), np.mean(found.upper < truth)


def assert_covers(found, truth):
    too_high, too_low = misses(found, truth)
    assert max(too_high, too_low) <= 0.05 and 0.02 <= too_high + too_low <= 0.075


def true_lift(distance, share):
    cuts = np.linspace(-3, 5, 8001)
    recalls = stats.norm.sf(cuts - distance)
    return np.interp(share, (0.3 * recalls + 0.7 * stats.norm.sf(cuts))[::-1], recalls[::-1]) / share


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("name", "argument", "truth"),
    [
        ("ks", None, 2 * stats.norm.cdf(0.6) - 1),
        ("lift", 0.2, true_lift(1.2, 0.2)),
        ("recall_at_fpr", 0.1, stats.norm.sf(stats.norm.isf(0.1) - 1.2)),
    ],
)
def test_metrics_at_a_chosen_threshold_cover(name, argument, truth, copies):
    found = of_scores(name, 1.2, argument, copies=copies)
    assert_covers(found, truth)
    assert found.standard_error.mean() == approx(found.value.std(), rel=0.15)


@pytest.mark.parametrize("options", [{}, {"by_fold": True}, {"copies": 3}])
def test_ks_of_noise_reaches_zero(options):
    found = of_scores("ks", 0, **options)
    assert found.value.mean() > 0.1 and misses(found, 0)[0] <= 0.04


def test_recall_at_fpr_covers_where_tied_scores_make_it_jump():
    """The threshold 1 has an FPR of 0.159, just over the limit, so the true threshold is 2: the worst case."""
    found, truth = of_scores("recall_at_fpr", 1.2, 0.15, rounded=True), stats.norm.sf(2 - 1.2)
    assert np.mean(found.value > 2 * truth) > 0.3 and max(misses(found, truth)) <= 0.05


def test_recall_at_an_fpr_finer_than_the_negatives_show_may_be_zero():
    found = of_scores("recall_at_fpr", 3, 0.001)
    assert found.value.mean() > 0.5 and (found.lower == 0).all()


def of_probabilities(excess, copies=1):
    random = np.random.default_rng(0)
    stated = random.uniform(excess, 1, SAMPLES * ROWS)
    truth = random.random(len(stated)) < stated - excess
    return measured(
        Estimand(task_of("binary").metrics["ece"], Predictor("m", is_probability=True), BY_SAMPLE, 1),
        truth,
        stated,
        copies,
    )


@pytest.mark.parametrize("copies", [1, 3])
def test_ece_covers_and_reaches_zero_when_calibrated(copies):
    assert_covers(of_probabilities(0.2, copies), 0.2)
    calibrated = of_probabilities(0, copies)
    assert calibrated.value.mean() > 0.05 and misses(calibrated, 0)[0] <= 0.04


def test_ece_of_confident_answers_that_are_all_right_is_not_certain():
    stated = np.random.default_rng(0).uniform(0.999, 1, SAMPLES * ROWS)
    found = measured(
        Estimand(task_of("binary").metrics["ece"], Predictor("m", is_probability=True), BY_SAMPLE, 1),
        stated > 0,
        stated,
    )
    assert found.upper == approx(1 - stats.binomtest(ROWS, ROWS).proportion_ci(method="wilson").low)


def of_labels(before, now, copies=1):
    """Each sample from the one before it. Their labels are drawn from the two distributions in turn."""
    random, references = np.random.default_rng(0), np.abs(np.arange(SAMPLES) - 1)
    labels = np.stack([random.choice(len(own), (SAMPLES // 2, ROWS), p=own) for own in (before, now)], axis=1).ravel()
    binning = Binning(lambda view: view.block.outputs["m"]["score"].astype(int), len(before))
    estimand = Estimand(replace(PSI, compute=Psi(binning, references, references >= 0)), None, BY_SAMPLE)
    return measured(estimand, labels < 0, labels * 1.0, copies)


@pytest.mark.parametrize("copies", [1, 3])
def test_psi_covers(copies):
    before, now = np.array([0.1, 0.15, 0.2, 0.25, 0.3]), np.array([0.25, 0.25, 0.2, 0.2, 0.1])
    assert_covers(of_labels(before, now, copies), stats.entropy(before, now) + stats.entropy(now, before))


@pytest.mark.parametrize(("labels", "copies"), [(2, 1), (10, 1), (10, 3), (60, 1), (400, 1)])
def test_psi_of_one_distribution_reaches_zero(labels, copies):
    shares = np.full(labels, 1 / labels)
    assert misses(of_labels(shares, shares, copies), 0)[0] <= 0.04


def test_psi_with_full_bins_has_the_ends_of_a_noncentral_chi_squared():
    before = np.full(4, 0.25)
    found = of_labels(before, before + np.array([0.08, 0.04, -0.04, -0.08]))
    unit, clear = 2 / ROWS, found.lower > 0.02
    for end, tail in ((found.lower, 0.975), (found.upper, 0.025)):
        assert np.median(stats.ncx2.cdf(found.value[clear] / unit, 3, end[clear] / unit)) == approx(tail, abs=0.01)
