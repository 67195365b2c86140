import pytest

from evalspec.diagnostics import SpecError
from evalspec.language.diff import diff_specs
from evalspec.language.expressions import references
from evalspec.language.formatter import format_source
from tests.language.specs import BINARY, load, load_files, messages

TOO_DEEP = ["this expression is nested more than 100 deep"]
NESTINGS = {
    "parentheses": lambda depth: f"require {'(' * depth}tp{')' * depth} > 0",
    "chain": lambda depth: f"require tp{' + 1' * depth} > 200",
    "signs": lambda depth: f"require {'-' * depth}tp > 0",
    "calls": lambda depth: f"require {'min(1, ' * depth}tp{')' * depth} > 0",
    "to the right": lambda depth: f"require {'1 + (' * depth}tp{')' * depth} > 200",
    "not": lambda depth: f"validate on rows where {'not (' * (depth - 1)}x > 1{')' * (depth - 1)}",
    "if": lambda depth: f"validate on rows where {'if(a > 1, 0, ' * (depth - 2)}x{')' * (depth - 2)} > 1",
    "aliases": lambda depth: defined(depth, "a{0}"),
    "doubling": lambda depth: defined(depth, "a{0} + a{0}"),
    "squaring": lambda depth: defined(depth, "a{0} * a{0}"),
    "half in a formula": lambda depth: f"metric half = tp{' + 1' * 50}; require half{' + 1' * (depth - 50)} > 200",
}


def defined(depth, formula):
    lines = [f"metric a{level + 1} = {formula.format(level)}" for level in range(1, depth)]
    return "\n".join(["metric a1 = 2 * tp", *lines, f"require a{depth} > 0"])


@pytest.mark.parametrize("kind", NESTINGS)
def test_depth_100_works_everywhere(kind):
    text = BINARY + NESTINGS[kind](100)
    spec = load(text)
    assert diff_specs(spec, load(format_source(text, "a.eval"))) == []
    assert diff_specs(spec, load(text.replace("tp", "fp").replace("x", "z")))
    assert all(len(references(rule.left, spec.formulas)) == 1 for rule in spec.requirements)


@pytest.mark.parametrize("depth", [101, 3000])
@pytest.mark.parametrize("kind", NESTINGS)
def test_deeper_is_refused(kind, depth):
    assert messages(BINARY + NESTINGS[kind](depth)) == TOO_DEEP


def test_use_is_limited_in_depth():
    def chain(depth):
        files = {f"{level}.eval": f'use "{level + 1}.eval"' for level in range(depth)}
        return load_files({**files, f"{depth}.eval": BINARY + NESTINGS["calls"](100)})

    assert len(chain(100).sources) == 101
    with pytest.raises(SpecError, match="use is nested more than 100 deep"):
        chain(101)


def test_files_that_each_use_the_next_twice_are_read_once():
    files = {f"{level}.eval": f'use "{level + 1}.eval"\n' * 2 for level in range(60)}
    assert len(load_files({**files, "60.eval": BINARY}).sources) == 61


def test_size():
    padded = BINARY.ljust(2**20, "#")
    assert load(padded).models
    assert messages(padded + "#") == ["this spec is larger than the limit of 1 MB"]
    with pytest.raises(SpecError, match="1 MB"):
        load_files({"a.eval": 'use "b.eval"', "b.eval": padded})


def test_classes():
    def listing(count):
        return f'data "d.csv"; task multiclass; target y; model t = id3; classes {", ".join(map(str, range(count)))}'

    assert len(load(listing(1000)).classes) == 1000
    assert messages(listing(1001)) == ["there are more classes than the limit of 1,000"]


@pytest.mark.parametrize("line", ["?", "metrics nothing"])
def test_errors_stop_at_a_hundred(line):
    assert messages(BINARY + f"{line}\n" * 150)[100:] == ["stopped after 100 errors"]
