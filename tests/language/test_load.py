"""What a sound spec comes to."""

from pathlib import Path

import pytest

from evalspec.diagnostics import SpecError
from evalspec.language.expressions import references
from evalspec.language.groupings import Yardsticks
from evalspec.language.load import load_spec
from evalspec.language.spec import Reading
from evalspec.language.supply import headline, supplies
from evalspec.language.vocabulary import KEYWORDS, forms
from tests.language.specs import BINARY, TASK, load, messages, tree


def names(columns):
    return [column.name for column in columns]


def with_data(block):
    return load(BINARY.replace('"d.csv"', f'"d.csv" {{ {block} }}')).data


def test_defaults():
    spec = load(TASK + "model t = id3", name="q4.eval")
    assert (spec.title, spec.seed, spec.confidence) == ("q4.eval", 0, 0.95)
    assert (spec.validation.kind, spec.validation.folds) == ("folds", 10)
    assert spec.models[0].features.listed is None
    assert load(BINARY).validation is None


def test_data_may_be_left_to_the_caller():
    text = BINARY.replace('data "d.csv"', "")
    assert load(text, needs_data=False).data is None
    assert messages(text) == ['the spec has no "data" statement']


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_any_line_end_gives_the_same_source(tmp_path, bom, ending):
    (tmp_path / "a.eval").write_bytes((bom + BINARY.replace("\n", ending)).encode())
    assert load_spec(tmp_path / "a.eval").sources[0].text == BINARY


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"PK\x03\x04\0\0", "binary"),
        (BINARY.encode("utf-16"), "UTF-16"),
        ('\ntitle "ไทย"'.encode("cp874"), "a.eval:2"),
        (None, "no such file"),
    ],
)
def test_a_file_that_is_no_spec_is_named_for_what_it_is(tmp_path, content, said):
    if content:
        (tmp_path / "a.eval").write_bytes(content)
    with pytest.raises(SpecError, match=said):
        load_spec(tmp_path / "a.eval")


@pytest.mark.parametrize("word", sorted({*KEYWORDS, *forms()["spec"], *forms()["data"]} - {"not", "each"}))
def test_no_word_is_reserved(word):
    w = word
    spec = load(f"""
        data "d.csv" {{ derive {w} = x + 1; where {w} > 0 and {w} in (1, 2) or {w} is missing; relabel {w} {w} as {w} }}
        task binary; target t; positive {w}; weight {w}; validate by {w}
        model {w} = id3 {{ features {w}, x }}
        slice by {w} and x; predict {{ {w} {w} }}; about {{ {w} {w} }}
        require {w}.recall >= 0.5 in {w} {w} because {w}
        require recall({w}) >= 0.5 in each {w} and x having n > 1
    """)
    first, second = spec.requirements
    ((column, label),) = first.within
    assert {column.name, label.text, first.because, first.left.model, second.left.label, second.each[0].name} == {w}
    assert {spec.positive.text, spec.weight.name, spec.validation.column.name, *spec.about} == {w}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("0.8", 0.8),
        ("-.8", -0.8),
        ("8e-1", 0.8),
        ("80%", 0.8),
        ("7%", 0.07),
        ("1.1%", 0.011),
        ("+5.", 5),
        (".5e2%", 0.5),
    ],
)
def test_numbers(written, value):
    spec = load(TASK + f"model m {{ score s; threshold {written} }}; require tp - fp >= {written}")
    assert spec.models[0].threshold == spec.requirements[0].right.value == value


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("yes", "yes"),
        ("1.0", "1"),
        ("01", "01"),
        ("-1", "-1"),
        ("TRUE", "true"),
        ('" cafe\u0301 "', "café"),
        ('"C:\\new # ;"', "C:\\new # ;"),
        ('"""say "hi""""', 'say "hi"'),
    ],
)
def test_labels(written, label):
    assert load(BINARY.replace("positive 1", f"positive {written}")).positive.text == label


def test_names():
    spec = load(BINARY + 'slice by ผลทำนาย, `tear-prod-rate`, "home town", 2024, 1st, cafe\u0301')
    assert [columns[0].name for columns in spec.slices] == [
        "ผลทำนาย",
        "tear-prod-rate",
        "home town",
        "2024",
        "1st",
        "café",
    ]


def test_a_line_continues_after_a_comma_and_inside_parentheses():
    spec = load(BINARY + "metrics auc, # ranking\n\n  f1\nrequire (recall # found\n + 1) > 1")
    assert [ref.name for ref in spec.metrics] == ["auc", "f1"]
    assert spec.requirements[0].text == "(recall + 1) > 1"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("a - b - c * -d / 2", ("-", ("-", "a", "b"), ("/", ("*", "c", ("negate", "d")), 2))),
        ("not a > 1 and b > 2 or c > 3", ("or", ("and", ("not", (">", "a", 1)), (">", "b", 2)), (">", "c", 3))),
        ('a not in ("x", "1.0")', ("not", ("in", "a", '"x"', '"1"'))),
        ("2 * (a > 1)", ("*", 2, (">", "a", 1))),
        ("a is not missing", ("not", ("missing", "a"))),
        ("cut(`2024`, -1, 25)", ("cut", "2024", -1, 25)),
        ('if(a == b, month(d), "none")', ("if", ("==", "a", "b"), ("month", "d"), '"none"')),
    ],
)
def test_row_expressions(written, expected):
    (derive,) = with_data(f"derive x = {written}").derives
    assert (tree(derive.expression), derive.text) == (expected, written)


def test_derived_columns_come_after_those_that_they_use():
    data = with_data("derive c = not b; derive b = a > 1; derive d = 1; derive a = x * 2; where c")
    assert names(derive.column for derive in data.derives) == ["a", "b", "c", "d"]
    assert tree(data.filters[0].expression) == "c"


def test_the_data_block():
    data = with_data("""
        separator tab; decimal ","; missing "NA", -999; missing "?"; date_format "%d/%m/%Y"
        join "j.csv" on id, day { encoding "cp874" }
        relabel y 1 as 0; relabel y 0 as 1
        where day >= "01/10/2026"; drop incomplete
    """)
    assert data.reading == Reading(separator="\t", decimal=",", date_format="%d/%m/%Y", missing=("NA", "-999", "?"))
    assert (names(data.joins[0].keys), data.joins[0].reading) == (["id", "day"], Reading(encoding="cp874"))
    assert [relabel.names for relabel in data.relabels] == [{"1": "0", "0": "1"}]
    assert data.drop_incomplete


def test_stacked_files():
    data = load(BINARY.replace('"d.csv"', '"a.csv", "b.csv" as "new" into sample')).data
    assert [(file.written, file.alias) for file in data.files] == [("a.csv", None), ("b.csv", "new")]
    assert data.into.name == "sample"


def test_learner_options():
    text = "model t = c45 { features all except id; nominal zip; pruning none; min_leaf try 2, 5; threshold 30% }"
    (learner,) = load(TASK + text).models
    assert (learner.options, learner.tries) == ({"pruning": "none", "threshold": 0.3}, {"min_leaf": (2, 5)})
    assert (names(learner.features.excepted), names(learner.features.nominal)) == (["id"], ["zip"])


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("folds 5", "folds"),
        ("leave_one_out", "leave_one_out"),
        ("by site", "by"),
        ("holdout 0.3", "holdout"),
        ("on rows where year >= 2026", "rows"),
        ('on "test.csv"', "file"),
        ("training", "training"),
    ],
)
def test_ways_to_validate(written, kind):
    assert load(f"{BINARY}validate {written}").validation.kind == kind


def test_metrics_are_recorded_as_the_spec_names_them():
    spec = load(BINARY + "param b = 2; metrics auc, lift( 10% ), recall(1.0); metrics fbeta($b, spam), auc")
    assert [(ref.name, ref.metric, ref.number, ref.label) for ref in spec.metrics] == [
        ("auc", "roc_auc", None, None),
        ("lift(10%)", "lift", 0.1, None),
        ('recall("1")', "recall", None, "1"),
        ('fbeta(2, "spam")', "fbeta", 2, "spam"),
    ]


def test_a_rule_with_every_part():
    text = 'm.recall / highest(m.recall) >= 80% with confidence in sample "new" in each sex and age having n >= 30'
    (rule,) = load(f'{BINARY}warn  unless {text.replace(" / ", "/")} because "law"').requirements
    assert (rule.level, rule.text, rule.evidence, rule.because) == ("warn", text, "with confidence", "law")
    assert tree(rule.left) == ("/", "m:recall", "highest:m:recall")
    assert (names(rule.each), rule.having.text) == (["sex", "age"], "n >= 30")


def test_references_carry_model_and_scope_through_custom_metrics():
    spec = load(f"""{BINARY}model old {{ prediction q }}
        metric gain = cost - old.cost; metric cost = fp + fp
        require overall(m.gain) < cost in each g""")
    rule = spec.requirements[0]
    assert list(spec.formulas) == ["cost", "gain"]
    assert [tree(ref) for ref in references(rule.left, spec.formulas)] == ["overall:m:fp", "overall:old:fp"]
    assert [tree(ref) for ref in references(rule.right, spec.formulas)] == ["fp"]


def test_slices_are_those_asked_for_then_those_implied():
    spec = load(f"""{BINARY}
        require recall > 0.5 in sample new in each b and a
        require psi(channel) < 0.1 in each month
        stability by month {{ columns age }}
        fairness by b and a {{ reference B, A }}
        fairness by sex
        slice by a and b, z, z""")
    assert [names(columns) for columns in spec.slices] == [["a", "b"], ["z"], ["sex"], ["month"]]
    assert names(spec.requirements[0].each) == names(spec.fairness[0].columns) == ["a", "b"]
    assert [label.text for label in spec.fairness[0].reference] == ["A", "B"]
    assert names(spec.stability[0].columns) == ["age", "channel"]


def test_the_grouping_that_a_rule_refers_to():
    spec = load(f"""{BINARY}fairness by sex; stability by period
        require recall >= reference(recall) in period q4 in each sex
        require recall >= reference(recall) in period q4""")
    yardsticks = Yardsticks(spec)
    assert [yardsticks.reference_of(rule) for rule in spec.requirements] == [*spec.fairness, *spec.stability]


def test_previous_may_name_a_model_that_is_gone():
    spec = load(BINARY + 'previous "last.json" optional; require gini >= previous(v3.gini)')
    assert (tree(spec.requirements[0].right), spec.previous.optional) == ("previous:v3:gini", True)


@pytest.mark.parametrize(
    ("task", "model", "supplied"),
    [
        ("binary", "{ prediction p }", "accuracy"),
        ("binary", "{ score s }", "auc"),
        ("binary", "{ score s; threshold 1 }", "accuracy auc"),
        ("binary", "{ probability p }", "auc brier"),
        ("binary", "= knn", "accuracy auc brier"),
        ("binary", "= svm", "accuracy auc"),
        ("binary", "= majority", "accuracy"),
        ("multiclass", "= svm", "accuracy"),
        ("multiclass", '{ probabilities "p_{class}" }', "accuracy auc brier"),
    ],
)
def test_what_each_model_supplies(task, model, supplied):
    positive = "positive 1" if task == "binary" else ""
    spec = load(f"""data "d.csv"; task {task}; target y; {positive}
        model m {model}; model full = id3; metrics accuracy, auc, brier""")
    assert [ref.name for ref in spec.metrics if supplies(spec, spec.models[0], ref) is None] == supplied.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TASK + "model m { prediction p }", "accuracy precision recall f1"),
        (TASK + "model m { probability p }", "roc_auc average_precision log_loss brier"),
        (BINARY.replace("target y", ""), "selection_rate mean_prediction"),
        (BINARY + "metrics tpr, f1", "tpr precision f1"),
        (BINARY + "metrics recall, f1, ppv", "recall f1 ppv"),
        (BINARY + "metrics precision(0)", 'precision("0") recall("0")'),
        ('data "d.csv"; task regression; target y; model m = knn', "rmse mae r2"),
    ],
)
def test_headline(text, expected):
    assert [ref.name for ref in headline(load(text))] == expected.split()


def test_every_example_is_sound():
    examples = [path for path in Path(__file__).parents[2].glob("examples/*/*.eval") if path.stem == path.parent.name]
    assert examples
    assert all(load_spec(path).models for path in examples)


REGRESSION = 'data "d.csv"; task regression; target y; model m { prediction p }\n'


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("mape < 10", "write 10%, or 1000% if that is meant"),
        ("2 >= m.wape", "means 200%"),
        ("r2 >= 80", "r2 is never above 1, so this rule could not pass"),
    ],
)
def test_a_limit_that_lacks_its_percent_sign(rule, says):
    with pytest.raises(SpecError, match=says):
        load(f"{REGRESSION}require {rule}")


def test_limits_that_are_meant():
    rules = load(
        f"{REGRESSION}require mape < 1000%; require wape < 1.5; require r2 >= 1; require mae < 80"
    ).requirements
    assert [rule.right.value for rule in rules] == [10, 1.5, 1, 80]


def test_a_limit_from_a_parameter_needs_its_percent_sign_too():
    text = f"{REGRESSION}param most = 300%; require mape < $most"
    assert load(text).requirements[0].right.value == 3
    assert load(text, params={"most": "400%"}).requirements[0].right.value == 4
    with pytest.raises(SpecError, match="means 1000%"):
        load(text, params={"most": "10"})


@pytest.mark.parametrize("name", ["Churn probability", "Chance of churn"])
def test_a_name_with_spaces_is_shown_in_backticks(name):
    with pytest.raises(SpecError, match=f"backticks: `{name}`"):
        load(f'data "d.csv"; task binary; target y; positive 1; model m {{ probability {name} }}')
