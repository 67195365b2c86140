"""`having` skips a slice only if its dropped rows could not change that."""

import itertools

import pytest

import evalspec

HEAD = 'data "d.csv" { drop incomplete }; task binary; target y; positive 1; count k; model m { prediction p }\n'


@pytest.fixture
def is_skipped(tmp_path):
    def run(having, *lines, scope="in each g"):
        (tmp_path / "d.csv").write_text("\n".join(["g,y,p,k", "a,1,1,400", "a,0,0,600", *lines]))
        spec = f"{HEAD}metric cases = positives\nrequire recall >= 0.7 {scope} having {having}"
        checks = evalspec.run_text(spec, folder=tmp_path).results.requirements
        return all(check.status == "skipped" for check in checks if check.by == {"g": "b"})

    return run


@pytest.mark.parametrize("size", ["positives", "cases", 'positives("1")'])
@pytest.mark.parametrize(
    ("lines", "skipped"),
    [
        (["b,1,,50", "b,0,0,150"], False),
        (["b,1,0,10", "b,1,,20", "b,0,0,150"], False),
        (["b,1,0,10", "b,,0,20", "b,0,0,150"], False),
        (["b,1,0,10", "b,1,,9", "b,,0,10", "b,0,0,150"], True),
        (["b,1,0,10", "b,0,,500", "b,0,0,5"], True),
        (["b,1,0,29", "a,1,,500"], True),
        (["b,1,,30"], False),
        (["b,1,,29", "b,0,,500"], True),
    ],
)
def test_known_truth_counts_exactly_and_the_rest_at_its_worst(is_skipped, size, lines, skipped):
    assert is_skipped(f"{size} >= 30", *lines) == skipped


@pytest.mark.parametrize(
    "having",
    [
        "positives >= 5 and negatives <= 20",
        "not (positives < 5 or n < 9)",
        "positives == 4",
        "positives - negatives >= -16",
        "prevalence >= 0.2",
        "prevalence >= 0.5",
        "positives / n >= 0.2",
        "positives >= 0.012 * overall(positives)",
        "tp >= 9",
    ],
)
def test_it_agrees_with_every_way_of_filling_the_gaps(is_skipped, having):
    scored = ["b,1,1,2", "b,0,0,20"]
    fillings = itertools.combinations_with_replacement(["b,1,1,1", "b,0,0,1"], 3)
    assert is_skipped(having, *scored, "b,,,3") == all(is_skipped(having, *scored, *own) for own in fillings)


def test_each_class_counts_its_own_dropped_rows(is_skipped):
    for lines in (["b,0,,40"], ["b,0,,40", "b,1,1,2"]):
        assert not is_skipped("positives >= 30", *lines, scope='in g "b" for each class')


def test_a_count_is_not_compared_with_a_percentage(is_skipped):
    with pytest.raises(evalspec.EvalspecError, match="n is a count"):
        is_skipped("n >= 30%")
