import numpy as np
import pytest

from evalspec.runs import number_keys, order_of, sorted_numbers, tally

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "numbers",
    [
        RANDOM.normal(size=5000).round(1),
        -1e9 + RANDOM.random(5000) * 1e-4,
        RANDOM.choice([0.0, -0.0, 5e-324, -5e-324, np.nan, -np.nan, 1.7e308, -1.7e308], 500),
        np.append(1 + RANDOM.integers(0, 99, 900) * 2.0**-52, [-1e300, 1e300]),
        np.full(3, np.nan),
        RANDOM.normal(size=100)[::2],
    ],
)
def test_sorted_numbers(numbers):
    order, values = sorted_numbers(numbers)
    assert sorted(order) == np.flatnonzero(~np.isnan(numbers)).tolist()
    assert values.tolist() == numbers[order].tolist() == np.sort(numbers)[: len(order)].tolist()


@pytest.mark.parametrize("space", [1, 200, 1500, 2**21, 2**22, 2**40, 2**62])
def test_keys_of_any_size(space):
    random = np.random.default_rng(space)
    keys, column = random.choice([*random.integers(0, space, 300), space - 1], 1000), random.integers(0, 2**40, 1000)
    distinct, position, counts = np.unique(keys, return_inverse=True, return_counts=True)
    assert order_of(keys, space).tolist() == keys.argsort(kind="stable").tolist()
    assert [part.tolist() for part in number_keys(keys, space)] == [distinct.tolist(), position.tolist()]
    found, (counted, summed) = tally(keys, space, [None, column])
    assert (found.tolist(), counted.tolist()) == (distinct.tolist(), counts.tolist())
    assert summed.tolist() == np.bincount(position, column).tolist()
