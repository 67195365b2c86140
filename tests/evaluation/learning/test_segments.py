import numpy as np
import pytest

from evalspec.evaluation.evaluator import Evaluator
from evalspec.evaluation.learning.segments import error_segments


@pytest.fixture
def segments(opened):
    def segments(options, lines, more="", **task):
        statements = f"model m {{ prediction p }}; explain errors of m {{ {options} }}; {more}"
        return opened(
            lambda spec, table: error_segments(Evaluator(spec, table), spec.explanations[0]), statements, lines, **task
        )

    return segments


def test_a_planted_segment_comes_first_with_its_tightest_limits(segments):
    rows = [(age, "ns"[n % 2], 1, int(not (40 < age <= 60 and n % 2))) for age in range(10, 91, 10) for n in range(100)]
    worst, *rest = segments("features area, age", ["age,area,y,p", *rows])
    assert (worst.conditions, worst.error.value) == (["area = s", "age > 45", "age <= 65"], 1)
    assert {each.error.value for each in rest} == {0}
    assert worst.rows + sum(each.rows for each in rest) == 450


@pytest.mark.parametrize("values", [["a", "b"], [1.5, 2.5]])
def test_errors_where_a_value_is_missing(segments, values):
    worst, *_ = segments("features x", ["x,y,p", *[f"{value},1,1" for value in values] * 100, *[",1,0"] * 100])
    assert (worst.conditions, worst.error.value) == (["x is missing"], 1)


def test_rare_labels_are_pooled(segments):
    lines = ["x,y,p", *["a,1,1", "b,1,1"] * 200, *[f"r{n // 2},1,0" for n in range(120)]]
    found = segments("features x", lines)
    assert sorted(each.conditions for each in found) == [["x = a"], ["x = b"], ["x is any other value"]]


def test_a_lone_rare_label_keeps_its_name(segments):
    found = segments("features x", ["x,y,p", *["a,1,1", "b,1,1"] * 200, *["c,1,0"] * 20])
    assert found[0].conditions == ["x = c"]


def test_rates_are_measured_on_rows_that_did_not_choose_the_segments(segments):
    """Errors are pure chance, which the growing half would show as segments of very different rates."""
    random = np.random.default_rng(0)
    rows = [(*row[:8], 1, int(row[8] > 0)) for row in random.normal(size=(2000, 9)).round(3).tolist()]
    found = segments("max_depth 8; min_leaf 15", ["a,b,c,d,e,f,g,h,y,p", *rows])
    assert len(found) > 15
    assert np.mean([each.error.lower <= 0.5 <= each.error.upper for each in found]) > 0.8


def test_regression_with_counts(segments):
    lines = ["x,y,p,n", "a,10,13,500", "a,10,7,500", "b,10,11,1000"]
    found = segments("features x", lines, "count n", task="task regression; target y")
    assert [(each.conditions, each.error.value) for each in found] == [(["x = a"], 3), (["x = b"], 1)]
    assert sum(each.rows for each in found) == 1000


def test_clusters_stay_in_one_half(segments):
    lines = ["who,x,y,p", *[f"w{n},{'ab'[n % 2]},1,{n % 2}" for n in range(20) for _ in range(13)]]
    assert [each.rows % 13 for each in segments("features x", lines, "cluster who")] == [0, 0]
