"""A model that sits exactly on a limit seldom passes `with confidence`, even where a few rows carry its value."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.coverage import Rates, chosen, rates, true_values
from benchmarks.coverage import measurer_of as simulated
from benchmarks.populations import HARD, ORDINARY
from evalspec.metrics.intervals.mover import combine
from tests.metrics.samples import Data, estimand_of, made_up, measured, measurer_of


def regression(errors):
    return Data("regression", np.zeros(len(errors)), np.asarray(errors, float), np.zeros(len(errors), np.int8))


def test_a_sample_without_an_interval_is_no_pass():
    found = Rates.of(np.array([2, 0, -2, np.nan]), np.array([3, 2, -1, np.nan]), 1.0)
    assert found == approx((100 / 3, 25, 25, 25, 1))


@pytest.mark.parametrize(
    ("population", "name", "truth", "most"),
    [
        ("t5", "rmse", np.sqrt(5 / 3), 5),
        ("lognormal-0.75", "rmse", np.exp(0.75**2), 5),
        ("lognormal-1", "rmse", np.e, 7),
        ("lognormal-1.25", "mae", np.exp(1.25**2 / 2), 5),
    ],
)
def test_long_tails(population, name, truth, most):
    found = rates(HARD[population], "plain", 200, {name: truth}, 3000, 7)[name]
    assert max(found.too_high, found.too_low) <= most
    assert found.none == 0


@pytest.mark.parametrize(
    ("population", "names", "samples"),
    [
        ("rare-positives-strong", ["roc_auc", "kappa", "(5 * fn + fp) / n"], 1500),
        ("classes-geometric", ["macro_recall", "macro_precision", "macro_f1"], 300),
    ],
)
def test_small_classes(population, names, samples):
    population = HARD[population]._replace(size=100_000)
    for found in rates(population, "plain", 200, true_values(population, "plain", names), samples, 7).values():
        assert max(found.too_high, found.too_low) <= 5


def test_ordinary_errors_pay_little_for_the_hard_ones():
    samples = np.random.default_rng(0).normal(size=(40, 200))
    _, lower, upper, error = np.hstack([measured("rmse", regression(errors)) for errors in samples])
    assert np.median((upper - lower) / (2 * 1.96 * error)) < 1.1


def test_weighted_errors_pay_little_too():
    population = ORDINARY["regression"]
    measurer = simulated(population, population.block("weighted", 2000, 200, np.random.default_rng(7)))
    mse, paired = combine(measurer, list(chosen(population, 2000, ["mse", "rmse, paired*"]).values())[::-1], 0.95)
    uncorrected = 2 * mse.value * np.sinh(stats.t.ppf(0.975, mse.dof) * mse.standard_error / mse.value)
    assert np.median(mse.upper - mse.lower) < 1.1 * np.median(uncorrected)
    uncorrected = 2 * stats.t.ppf(0.975, paired.dof) * paired.standard_error
    assert np.median(paired.upper - paired.lower) < 1.15 * np.median(uncorrected)


def test_a_count_alone_keeps_wilsons_interval_and_a_cost_stays_positive():
    population = HARD["rare-positives-strong"]
    measurer = simulated(population, population.block("plain", 200, 30, np.random.default_rng(7)))
    alone, cost = combine(measurer, list(chosen(population, 200, ["fn / n", "(5 *"]).values()), 0.95)
    wilson = [stats.binomtest(round(30 * share), 30).proportion_ci(method="wilson").low for share in alone.value]
    assert alone.lower == approx(wilson)
    assert (cost.lower >= 0).all()


@pytest.mark.parametrize("extra", [{}, {"weight": np.linspace(1, 3, 150)}, {"cluster": np.arange(150) // 3}])
def test_the_skew_is_that_of_the_weighted_rows_or_clusters(extra):
    data = made_up("regression", 0)
    for name, values in extra.items():
        setattr(data, name, values)
    measurer, estimand = measurer_of(data), estimand_of("mae", data)
    measurer.estimates([estimand], 0.95)
    errors, weight = np.abs(data.prediction - data.truth), extra.get("weight", np.ones(150))
    units = np.bincount(extra.get("cluster", np.arange(150)), weight * (errors - np.average(errors, weights=weight)))
    spread = measurer._spreads[estimand]
    assert spread.cubes / spread.squares**1.5 == approx(stats.skew(units) / np.sqrt(len(units)))


def test_equal_metrics_get_equal_intervals():
    errors = regression(np.random.default_rng(0).standard_t(3, 200))
    assert measured("rmse", errors)[:3] ** 2 == approx(measured("mse", errors)[:3])
    rare = made_up("binary", 0, rows=25)
    assert measured("gini", rare)[:3] == approx(2 * measured("roc_auc", rare)[:3] - 1)
    assert measured("youden", rare)[:3] == approx(2 * measured("balanced_accuracy", rare)[:3] - 1)


@pytest.mark.parametrize("events", [1, 2, 4, 10])
def test_rare_errors_of_one_size_get_about_the_interval_of_their_count(events):
    _, lower, upper, _ = 1000 * measured("mae", regression([1] * events + [0] * (1000 - events)))[:, 0]
    assert lower <= stats.gamma.ppf(0.03, events + 0.5)
    assert stats.gamma.ppf(0.975, events + 1) <= upper < 150


def test_a_long_tail_on_either_side_widens_that_side():
    errors = np.random.default_rng(0).lognormal(0, 1.5, 100)
    value, lower, upper, _ = measured("mean_error", regression(errors))[:, 0]
    assert upper - value > 1.3 * (value - lower)
    assert measured("mean_error", regression(-errors))[:3, 0] == approx([-value, -upper, -lower])


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "macro_f1", "log_loss"])
def test_a_higher_level_gives_a_wider_interval(name):
    data = made_up("multiclass", 0, rows=20)
    found = [measurer_of(data).estimates([estimand_of(name, data)], level)[0] for level in (0.5, 0.8, 0.95, 0.999)]
    assert (np.diff([own.lower[0] for own in found]) <= 0).all()
    assert (np.diff([own.upper[0] for own in found]) >= 0).all()
