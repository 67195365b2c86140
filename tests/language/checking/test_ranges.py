"""Comparisons that no data could decide, and the truth as a model's output."""

import random

import numpy as np
import pytest

from evalspec.diagnostics import SpecError
from evalspec.language.checking.ranges import Ranges, range_of
from tests.language.specs import BINARY, TASK, load, messages


@pytest.mark.parametrize(
    ("text", "message", "percentage"),
    [
        ("require selection_rate <= 20", "selection_rate is never above 1, so this rule could not fail", "20%"),
        ("warn unless 80 <= recall", "recall is never above 1, so this rule could not pass", "80%"),
        ("require mcc >= -5", "mcc is never below -1, so this rule could not fail", "-5%"),
        ("require brier <= 1.5", "brier is never above 1", "1.5%"),
        ("require mean_prediction <= 12", "mean_prediction is never above 1", "12%"),
        ("require lift(10%) <= 11", "lift(10%) is never above 10", "11%"),
        ("require log_loss >= -0.1", "log_loss is never below 0", None),
        ("require abs(fpr - overall(fpr)) <= 5 in each g", "the left side is never above 1", "5%"),
        ("require max(fpr, fnr) * 100 <= 200%  * 100", "always below the right", "100%"),
        ("metric a = 1 - recall; metric b = a * a; require highest(b) < 5 in each g", "b is never above 1", "5%"),
        ("metric cost = (20 * fn + fp) / n; require cost <= 25", "cost is never above 20", "25%"),
        ("require tp / positives >= 80", "never above 1, so this rule could not pass", "80%"),
        ('previous "r.json"; require recall >= previous(recall) - 2', "always above the right", "2%"),
        ("require recall >= m.recall - 0.01", "always above the right, so this rule could not fail", None),
        ("require recall / lowest(recall) >= 0.8 in each g", "never below 1, so this rule could not fail", None),
        ("require fpr <= highest(fpr) + 0.05 in each g", "always below the right", None),
        ("require recall >= 0.8 in each g having prevalence >= 5", "this condition never holds", "5%"),
        ("require recall >= 0.8 in each g having n > 9 and not fpr <= 5", "this condition always holds", "5%"),
        ("require recall >= 0.8 in each g having n > 9 and recall >= 0.8", "skips whatever would break", None),
        ("require abs(fpr - 0.1) < 0.2 in each g having 0.1 >= abs(fpr - 0.1)", "skips whatever would break", None),
        ("suggest threshold maximize recall subject to fpr <= 5", "this condition always holds", "5%"),
    ],
)
def test_a_comparison_that_no_data_could_decide_is_refused(text, message, percentage):
    with pytest.raises(SpecError) as raised:
        load(BINARY + text)
    [diagnostic] = raised.value.diagnostics
    assert message in diagnostic.message
    assert diagnostic.hint.endswith(f"write: {percentage}") if percentage else "%" not in diagnostic.hint


@pytest.mark.parametrize(
    "text",
    [
        "require recall >= 0; require fpr <= 100%; require recall <= 0.1 * 3 / 0.3",
        "require 100 * fpr <= 5",
        "require fp / positives <= 5",
        "require recall / highest(recall) >= 0.8 in each g",
        "require highest(fpr) / lowest(fpr) <= 5 in each g",
        "require fpr / reference(fpr) <= 5 in each g; fairness by g",
        "require highest(calibration_slope) - calibration_slope <= 5 in each g",
        "model old { prediction q }; baseline old; require recall >= old.recall - 0.01",
        "require recall > 0.8 in each g having recall >= 0.8",
        "require recall >= 0.8 in each g having recall >= 0.9 or n >= 30",
        "require recall >= 0.8 with confidence in each g having recall >= 0.8",
        "weight w; require n >= 30 in each g having n >= 30",
        "require recall * 1e308 * 1e308 - fpr * 1e308 * 1e308 >= 1 / 0",
    ],
)
def test_a_comparison_that_can_go_either_way_or_is_at_the_very_end_is_kept(text):
    assert load(BINARY + text).requirements


def test_an_unknown_metric_has_no_range_to_complain_of():
    assert messages(BINARY + "require recal >= 0.8") == ['unknown metric "recal"']


def test_no_value_of_a_random_formula_falls_outside_its_range():
    cells = np.random.default_rng(0).integers(0, 4, (4, 2, 400)) ** 3.0  # two slices, on each of 400 tables
    tp, fp, fn, tn = cells
    with np.errstate(all="ignore"):
        own = {"tp": tp, "fp": fp, "positives": tp + fn, "n": cells.sum(0), "recall": tp / (tp + fn)}
        own["youden"] = own["recall"] - fp / (fp + tn)
    values = {name: both[0] for name, both in own.items()} | {"0.5": 0.5, "3": 3.0}
    values |= {f"highest({name})": both.max(0) for name, both in own.items()}
    values |= {f"lowest({name})": both.min(0) for name, both in own.items()}
    binary = {"({} + {})": np.add, "({} - {})": np.subtract, "({} * {})": np.multiply, "({} / {})": np.divide}
    binary |= {"min({}, {})": np.minimum, "max({}, {})": np.maximum}
    unary = {"abs({})": np.abs, "sqrt({})": np.sqrt, "(-{})": np.negative}
    pick = random.Random(0).choice

    def formula(depth):
        if not depth:
            return pick(list(values.items()))
        text, function = pick([*binary.items(), *unary.items()])
        parts = [formula(pick(range(depth))) for _ in range(text.count("{}"))]
        value = function(*(value for _, value in parts))
        return text.format(*(text for text, _ in parts)), np.where(np.isfinite(value), value, np.nan)

    with np.errstate(all="ignore"):
        formulas = [formula(3) for _ in range(1000)]
    spec = load(BINARY + "\n".join(f"metric g{i} = {text}" for i, (text, _) in enumerate(formulas)))
    ranges, bounded = Ranges(spec), 0
    for i, (text, value) in enumerate(formulas):
        lowest, highest = range_of(ranges.form(spec.formulas[f"g{i}"].expression))
        assert not np.any((value < lowest - 1e-9) | (value > highest + 1e-9)), text
        bounded += np.isfinite(highest - lowest)
    assert bounded > 100


@pytest.mark.parametrize("role", ["prediction", "probability", "score"])
def test_the_truth_is_no_output_by_any_name(role):
    assert "is the target" in messages(f"{TASK}model m {{ {role} y }}")[0]
    copied = TASK.replace('"d.csv"', '"d.csv" { derive a = y; derive b = a }')
    assert "by another name" in messages(f"{copied}model m {{ {role} b }}")[0]
    assert load(f'{TASK}model m {{ from "answers.csv" on id; {role} y }}')
