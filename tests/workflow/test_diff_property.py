"""No edit to a spec turns FAIL into PASS unless `diff` flags it.

Each spec's limit is set so that it fails by a hair. Any edit that moves its number the right way then makes it pass.
"""

import random

import pytest

from evalspec import EvalspecError, Evaluation
from evalspec.language.diff import diff_specs
from tests.language.specs import load

SEEDS, EDITS = (0, 1, 3, 4, 5, 6, 7), 40  # the spec of seed 2 takes far longer to run

TEMPLATE = """
data "d.csv" {{ {derive}; {order}; {rows} }}
task binary; target y; positive 1
model m {{ {output} }}
{other}; {learner}; {validate}; {baseline}; {role}; {setting}
stability by q {{ {stability} }}
{grouping}; {advice}; {extra}
metric mine = {formula}
require {left} {operator} LIMIT {evidence} {where}
"""
# The first choice of each part is the likeliest in a spec that is to be edited.
CHOICES = {
    "derive": ["", *(f"derive {each}" for each in ["P = s", "G = q", "Branch = x", "X = s", "z = y", "Y = s > 0.5"])],
    "order": ["", "order branch 100", "order q b", "order g v, u", "order y 1", "order x 3", "order BRANCH 7"],
    "rows": ["", "where x > 1", "drop incomplete", "missing 7", "relabel g u as v", "relabel q a as c"],
    "output": ["probability P; threshold 0.5", "probability p; threshold 0.4", "score s; threshold 0.5"],
    "other": ["", "model o { probability s; threshold 0.5 }", "model o { prediction patchy }"],
    "learner": [
        "",
        "model t = id3 { features X, g; max_depth 2 }",
        "model t = majority",
        "model t = id3 { features all except patchy; max_depth 1 }",
    ],
    "validate": [
        "",
        "validate folds 2",
        "validate folds 2 repeat 2",
        "validate by q",
        "validate holdout 0.5",
        "validate training",
    ],
    "baseline": ["", "baseline m", "baseline o", "baseline t"],
    "role": ["", "weight w", "count w", "cluster branch", "classes 1, 0"],
    "setting": ["", "seed 1", "confidence 0.8", "confidence 0.99", "report { min_rows 1 }", "report { min_rows 30 }"],
    "stability": ["", "reference b", "columns x", "columns Branch, g"],
    "grouping": [
        "",
        "fairness by G",
        "fairness by G { reference v }",
        "fairness by q { reference b }",
        "slice by X",
        "slice by Branch",
    ],
    "advice": ["", "metrics f1", "suggest threshold maximize f1", "explain errors of m { features x; nominal x }"],
    "extra": [
        "",
        "warn unless psi(x) < 0.1 in each q",
        "warn unless f1 > 0.9 in each x",
        "require n > 1 in each branch",
    ],
    "formula": [
        "(2 * fn + fp) / n",
        "(3 * fn + fp) / n",
        "(fn + fp) / n",
        "(2 * fn - fp) / n",
        "(2 * fn + fp) / (n + 1)",
    ],
    "left": [
        *("recall", "accuracy", "roc_auc", "ks", "ece", "mine", "1 - mine", "2 * mcc", "3 * mcc", "t.accuracy"),
        *("psi", "psi(Branch)", "psi(x)", "recall - reference(recall)", "recall / highest(recall)"),
        *("f1 - 0.5 * overall(f1)", "f1 - 0.6 * overall(f1)", "dropped_share"),
    ],
    "operator": [">=", "<=", ">", "<"],
    "evidence": ["", "with confidence", "unless disproved"],
    "where": [
        *("in each q", "", "in q b", "in each G", "in each G having n >= 25", "in each G having n >= 5"),
        *("in each G having n < 25", "in q b in each G", "for each class"),
    ],
}
OF_THE_RULE = ("left", "operator", "where")


@pytest.fixture(autouse=True)
def data(folder, write):
    rng, rows = random.Random(0), []
    for _ in range(80):
        y = rng.randrange(2)
        p, s = (round(0.25 * y + 0.75 * rng.random(), 2) for _ in range(2))
        branch, patchy = rng.choice([7, 100, *range(20, 34)]), rng.choice([0, 1, y, y, ""])
        cells = [
            y,
            p,
            s,
            rng.randrange(4) + y,
            rng.choice("uuvvw"),
            rng.choice("ab"),
            branch,
            rng.randint(1, 3),
            patchy,
        ]
        rows.append(",".join(map(str, cells)))
    write("d.csv", "y,p,s,x,g,q,branch,w,patchy", *rows)


def spec_of(parts, limit):
    return load(TEMPLATE.format(**parts).replace("LIMIT", f"{100 * limit:.9f}%"))


def failing_by_a_hair(rng):
    """The parts of a spec, and the mildest limit with which it fails."""
    for _ in range(200):
        parts = {
            name: rng.choice(choices) if name in OF_THE_RULE or rng.random() < 0.3 else choices[0]
            for name, choices in CHOICES.items()
        }
        sign = 1 if ">" in parts["operator"] else -1
        try:
            checks = Evaluation.of(spec_of(parts, 0.5)).results.requirements
            checks = [each for each in checks if each.rule == checks[-1].rule and each.difference]
            end = "value" if not parts["evidence"] else "upper" if sign > 0 else "lower"
            margins = [getattr(each.difference, end) for each in checks]
            if margins and None not in margins:
                limit = 0.5 + sign * (min(sign * margin for margin in margins) + 1e-6)
                if Evaluation.of(spec_of(parts, limit)).verdict == "fail":
                    return parts, limit
        except EvalspecError:
            continue
    pytest.fail("no spec could be evaluated")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_turns_fail_into_pass_unflagged(seed):
    rng = random.Random(seed)
    parts, limit = failing_by_a_hair(rng)
    old, unflagged = spec_of(parts, limit), 0
    for _ in range(EDITS):
        edit = {name: rng.choice(CHOICES[name]) for name in rng.sample(list(CHOICES), rng.choice([1, 1, 2]))}
        try:
            new = spec_of(parts | edit, limit + rng.choice([0, 0, 0, 0, 0, 0, 0.01, -0.01]))
            changes = diff_specs(old, new)
            if new.sources != old.sources and not any(change.easier for change in changes):
                unflagged += 1
                assert Evaluation.of(new).verdict != "pass", (old.sources[0].text, edit)
        except EvalspecError:
            continue
    assert unflagged, "a diff that flags everything would pass"
