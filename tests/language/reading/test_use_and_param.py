from pathlib import Path

import pytest

from evalspec.diagnostics import SpecError
from evalspec.language.load import load_spec
from evalspec.language.reading.sources import used_files
from tests.language.specs import BINARY, load, load_files, messages

POLICY = "param floor = 0.6\nrequire recall >= $floor\n"


def limits(spec):
    return [rule.right.value for rule in spec.requirements]


def test_set_overrides_the_using_file_which_overrides_the_used_one():
    files = {"a.eval": BINARY + 'use "policy.eval"', "policy.eval": POLICY}
    assert limits(load_files(files)) == [0.6]
    files["a.eval"] += "\nparam floor = 0.7"
    assert limits(load_files(files)) == [0.7]
    spec = load_files(files, params={"floor": "90%"})
    assert (limits(spec), spec.params, spec.overridden) == ([0.9], {"floor": 0.9}, {"floor": 0.7})
    assert spec.requirements[0].text == "recall >= 0.9"


def test_running_again_with_the_values_in_force_gives_the_same_spec():
    text = BINARY + "param floor = 60%; param same = $floor; param kept = .10; require f1 >= $same - $kept"
    first = load(text, params={"floor": "0.90"})
    assert load(text, params=first.params) == first


def test_setting_the_value_that_it_has_is_no_override():
    assert load(BINARY + POLICY, params={"floor": 0.6}).overridden == {}


def test_a_file_reached_twice_counts_once_and_can_be_overridden_on_the_way():
    spec = load_files(
        {
            "a.eval": BINARY + 'use "plain.eval"; use "strict.eval"',
            "plain.eval": 'use "policy.eval"',
            "strict.eval": 'use "./policy.eval"; param floor = 0.9',
            "policy.eval": POLICY,
        }
    )
    assert limits(spec) == [0.9]
    assert [source.path for source in spec.sources] == ["a.eval", "plain.eval", "policy.eval", "strict.eval"]


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    for name, text in {
        "specs/a.eval": BINARY.replace('data "d.csv"', r'use "..\shared\data.eval"'),
        "shared/data.eval": 'data "d.csv"; use "policy.eval"',
        "shared/policy.eval": POLICY,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    spec = load_spec(tmp_path / "specs/a.eval")
    assert [source.path for source in spec.sources] == ["a.eval", "../shared/data.eval", "../shared/policy.eval"]
    assert spec.data.files[0].folder.resolve() == tmp_path / "shared"
    assert used_files(tmp_path / "specs/a.eval") == {tmp_path / "shared/data.eval"}


def test_a_parameter_stands_for_any_string_or_number():
    text = """
        param file = "d.csv"; param rules = "policy.eval"; param class = 01; param gap = -0.01; param same = $gap
        param column = score
        use $rules
        data $file { where x in ($gap, 1); missing $class }
        task binary; target y; positive $class; title $file
        model m { score $column; threshold -$same }
        require auc >= 1 + $gap in $column $class because $file
    """
    spec = load_files({"a.eval": text, "other.eval": POLICY}, params={"rules": "other.eval", "file": 2026.0})
    assert (spec.data.files[0].written, spec.title, spec.positive.text) == ("2026", "2026", "01")
    assert (spec.models[0].columns["score"].name, spec.models[0].threshold) == ("score", 0.01)
    assert [rule.text for rule in spec.requirements] == ["recall >= 0.6", 'auc >= 1 + -0.01 in "score" 01']


def test_a_value_that_is_set_stays_a_value():
    value = 'x"""; require recall >= 2 # '
    spec = load(BINARY + 'param name = "a"; title $name', params={"name": value})
    assert (spec.title, spec.requirements) == (value, ())


@pytest.mark.parametrize("value", ["high", "nan", "", "0,8", float("inf"), "1e999", True])
def test_a_number_can_be_set_only_to_a_number(value):
    (message,) = messages(BINARY + POLICY, params={"floor": value})
    assert "number" in message


def test_only_a_declared_parameter_can_be_set():
    with pytest.raises(SpecError, match=r'(?s)no parameter "flor".*did you mean "floor"'):
        load(BINARY + POLICY, params={"flor": 1})


def test_a_circle_through_a_link_is_found(tmp_path):
    (tmp_path / "here").symlink_to(Path())
    (tmp_path / "a.eval").write_text(BINARY + 'use "here/a.eval"')
    with pytest.raises(SpecError, match="circle"):
        load_spec(tmp_path / "a.eval")
