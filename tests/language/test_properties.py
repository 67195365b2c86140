"""Properties of generated specs."""

import itertools
import operator
import random
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalspec.diagnostics import SpecError
from evalspec.language.diff import diff_specs
from evalspec.language.formatter import format_source
from evalspec.language.spec import MetricRef, Number
from tests.language import fuzz
from tests.language.generated import ORDERS, arithmetic, lay_out, meaning, statements
from tests.language.specs import BINARY, load

quickly = settings(max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=HealthCheck)
specs = st.randoms(use_true_random=False).map(statements)
seeded = st.integers(0, 2**32).map(random.Random)


@pytest.fixture(autouse=True)
def _any_limit(monkeypatch):
    """Many random rules could not fail, or not pass. That has no bearing on layout or on `diff`."""
    monkeypatch.setattr("evalspec.language.checking.checker.check_comparisons", lambda spec, problems: None)


@quickly
@given(specs, seeded)
def test_formatting_keeps_meaning_and_comments_and_settles(spec, rng):
    comments = []
    text = lay_out(spec, rng, comments)
    formatted = format_source(text, "a.eval")
    assert meaning(load(formatted)) == meaning(load(text))
    assert diff_specs(load(text), load(formatted)) == []
    assert format_source(formatted, "a.eval") == formatted
    rest = formatted
    for comment in comments:
        _, found, rest = rest.partition(comment.rstrip() + "\n")
        assert found


@quickly
@given(specs, seeded)
def test_there_is_one_layout(spec, rng):
    one, other = (format_source(lay_out(spec, rng), "a.eval").replace("\n\n", "\n") for _ in range(2))
    assert one == other


@quickly
@given(specs, seeded)
def test_the_order_of_statements_is_no_change(spec, rng):
    assert diff_specs(load(lay_out(spec, rng)), load(lay_out(rng.sample(spec, len(spec)), rng))) == []


@quickly
@given(specs, seeded)
def test_diff_sees_any_statement_that_is_left_out(spec, rng):
    gone = rng.choice(spec)
    try:
        smaller = load(lay_out([statement for statement in spec if statement != gone], rng))
    except SpecError:
        return
    changes = diff_specs(load(lay_out(spec, rng)), smaller)
    assert changes
    assert gone[0] != "require" or changes[0].easier


OPERATIONS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "negate": operator.neg},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "abs": abs},
}


def passes(rule, values):
    def value(part):
        if isinstance(part, Number):
            return Fraction(part.value)
        return (
            values[part.metric]
            if isinstance(part, MetricRef)
            else OPERATIONS[part.operator](*map(value, part.operands))
        )

    try:
        return OPERATIONS[rule.operator](value(rule.left), value(rule.right))
    except ZeroDivisionError:
        return False


def test_a_rule_that_diff_lets_through_passes_no_run_that_the_old_one_failed():
    rng = random.Random(0)
    numbers = ["0", "0.25", "0.5", "1", "2", "-0.5"]
    grid = [Fraction(quarter, 4) for quarter in range(-4, 5)]
    runs = [{"recall": recall, "mcc": mcc} for recall, mcc in itertools.product(grid[4:], grid)]
    let_through = 0
    for _ in range(500):
        sides = [arithmetic(rng, lambda: [rng.choice(["recall", "recall", "mcc", "1"])], ["abs"]) for _ in range(2)]
        old = ["recall", "+", *sides[0], rng.choice(ORDERS), *sides[1]]
        old = [rng.choice(numbers) if token[0] in "$.0123456789" else token for token in old]
        options = {**dict.fromkeys(numbers, numbers), **dict.fromkeys(ORDERS, ORDERS)}
        new = [rng.choice(options.get(token, [token])) if rng.random() < 0.5 else token for token in old]
        before, after = (load(f"{BINARY}require {' '.join(tokens)}") for tokens in (old, new))
        if old != new and not any(change.easier for change in diff_specs(before, after)):
            let_through += 1
            for run in runs:
                assert passes(before.requirements[0], run) or not passes(after.requirements[0], run), (old, new, run)
    assert let_through > 30


def test_a_little_fuzzing_reaches_every_stage():
    outcomes = {fuzz.exercise(*case) for case in itertools.islice(fuzz.cases(seed=0), 100)}
    assert outcomes == {"valid", "spec error", "syntax error"}
