import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from evalspec.metrics.intervals.distributions import normal_quantile, sign_test, student_quantile, student_tails


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95, 0.99, 1 - 0.05 / 10_000])
def test_quantiles_match_scipy(level):
    dof = np.array([1, 1.5, 2, 2.7, 5, 19, 100, 4321.5, 1e7, 1e13, np.inf])
    assert_allclose(student_quantile(level, dof), stats.t.ppf((1 + level) / 2, dof), rtol=1e-7)
    assert_allclose(normal_quantile(level), stats.norm.ppf((1 + level) / 2), rtol=1e-10)


def test_no_quantile_without_a_degree_of_freedom():
    assert np.isnan(student_quantile(0.95, np.array([0.0, -1.0, np.nan]))).all()


@pytest.mark.parametrize("dof", [1, 2.5, 30, 9e5, np.inf])
def test_tails_match_scipy(dof):
    for t in (0, 0.01, -1, 2, 6, 30):
        assert_allclose(student_tails(t, dof), 2 * stats.t.sf(abs(t), dof), rtol=1e-7)


@pytest.mark.parametrize(
    "counts", [(0, 1), (0, 9), (4, 4), (3, 12), (480, 530), (10**6, 10**6 + 3000), (10**9, 10**9 + 10**5)]
)
def test_the_sign_test_matches_scipy(counts):
    assert_allclose(sign_test(*counts), stats.binomtest(counts[0], sum(counts)).pvalue, rtol=1e-6)
