"""Every statement, with an example of its form for hints.

To add one, give it a form here. tests/language/test_every_statement.py then names each step that is left.
"""

from evalspec.diagnostics import Diagnostic, did_you_mean
from evalspec.language.parsing.syntax import Token
from evalspec.language.spec import LearnerKind, Scope

_READING = {
    "sheet": 'sheet "Results"',
    "encoding": 'encoding "cp874"',
    "separator": 'separator ";", or separator tab',
    "decimal": 'decimal ","',
    "date_format": 'date_format "%d/%m/%Y"',
    "sha256": 'sha256 "the 64 hexadecimal digits"',
    "missing": 'missing "NA", "?"',
}
_FEATURES = {
    "features": "features COLUMN, COLUMN, or features all except COLUMN",
    "nominal": "nominal COLUMN, COLUMN",
}
_LEARNER = {**_FEATURES, "threshold": "threshold 0.5"}
_TREE = {"max_depth": "max_depth 3", "min_leaf": "min_leaf 20"}
_RULE = 'METRIC >= 0.8 [with confidence] [in COLUMN LABEL] [in each COLUMN [having n >= 30]] [because "why"]'

TOP = "spec"

# The kind of block, then the first word of each statement that it takes.
FORMS: dict[str, dict[str, str]] = {
    TOP: {
        "title": 'title "What is evaluated"',
        "use": 'use "policy.eval"',
        "param": "param NAME = 0.8",
        "data": 'data "FILE" [as "name"], "FILE" [into COLUMN]',
        "task": "task binary, task multiclass or task regression",
        "target": "target COLUMN",
        "positive": 'positive "yes"',
        "classes": 'classes "low", "high"',
        "count": "count COLUMN",
        "weight": "weight COLUMN",
        "cluster": "cluster COLUMN",
        "model": "model NAME { prediction COLUMN }, or model NAME = id3",
        "validate": "validate folds 10 [repeat 5], leave_one_out, by COLUMN, holdout 0.3, "
        'on "FILE", on rows where COND, training',
        "seed": "seed 0",
        "confidence": "confidence 0.95",
        "metric": "metric NAME = (5 * fn + fp) / n",
        "metrics": "metrics accuracy, recall",
        "baseline": "baseline MODEL",
        "previous": 'previous "results.json" [optional]',
        "slice": "slice by COLUMN, COLUMN and COLUMN",
        "fairness": "fairness by COLUMN [and COLUMN] { reference LABEL }",
        "stability": "stability by COLUMN { reference LABEL; columns COLUMN }",
        "require": f"require {_RULE}",
        "warn": f"warn unless {_RULE}",
        "suggest": "suggest threshold maximize f1 [subject to recall >= 0.9]",
        "explain": "explain errors of MODEL { features COLUMN, COLUMN }",
        "predict": 'predict { COLUMN "value"; COLUMN 12 }',
        "about": 'about { purpose "text"; owner "text" }',
        "report": "report { language en; paper a4 }",
    },
    "data": {
        **_READING,
        "join": 'join "FILE" on COLUMN, COLUMN',
        "relabel": 'relabel COLUMN "1" as "yes", "0" as "no"',
        "derive": "derive NAME = cut(age, 25, 40)",
        "order": 'order COLUMN "AAA", "AA", "A"',
        "where": 'where amount > 0 and region == "north"',
        "drop": "drop incomplete",
    },
    "join": _READING,
    "from": _READING,
    "model": {
        "prediction": "prediction COLUMN",
        "probability": "probability COLUMN [for LABEL]",
        "probabilities": 'probabilities "p_{class}"',
        "score": "score COLUMN [lower_is_positive]",
        "threshold": "threshold 0.5",
        "from": 'from "FILE" on COLUMN, COLUMN',
        "invalid": "invalid as wrong",
    },
    "id3": {**_LEARNER, **_TREE, "criterion": "criterion gain, gain_ratio or gini", "min_gain": "min_gain 0.01"},
    "c45": {**_LEARNER, **_TREE, "pruning": "pruning 0.25, or pruning none"},
    "knn": {**_LEARNER, "neighbors": "neighbors 5"},
    "svm": {**_LEARNER, "kernel": "kernel rbf, or kernel linear", "cost": "cost 1", "gamma": "gamma 0.1"},
    "majority": _LEARNER,
    "fairness": {"reference": "reference LABEL, with one label for each column"},
    "stability": {"reference": "reference LABEL", "columns": "columns COLUMN, COLUMN"},
    "explain": {**_FEATURES, **_TREE},
    "report": {
        "language": "language en, or language th",
        "paper": "paper a4, or paper letter",
        "signoff": 'signoff "Model owner", "Validator"',
        "curves": "curves gain, decision",
        "min_rows": "min_rows 11",
    },
}
LEARNERS: tuple[LearnerKind, ...] = ("id3", "c45", "knn", "svm", "majority")

# The words of the grammar that start no statement.
KEYWORDS = (
    *("unless", "with", "confidence", "disproved", "in", "each", "for", "class", "having", "because"),
    *("threshold", "subject", "to", "on", "rows", "where", "and", "or", "not", "is", "missing"),
)
ROW_FUNCTIONS = {
    "if": "if(CONDITION, A, B)",
    "abs": "abs(x)",
    "log": "log(x)",
    "exp": "exp(x)",
    "year": "year(COLUMN)",
    "quarter": "quarter(COLUMN)",
    "month": "month(COLUMN)",
    "cut": "cut(x, 25, 40)",
}
METRIC_FUNCTIONS = {"abs": "abs(x)", "sqrt": "sqrt(x)", "min": "min(a, b)", "max": "max(a, b)"}
SCOPES: tuple[Scope, ...] = ("overall", "highest", "lowest", "reference", "previous")


def form_hint(section: str, keyword: str) -> str:
    form = FORMS.get(section, {}).get(keyword)
    return f"write: {form}" if form else ""


def unknown_statement(word: Token, section: str) -> Diagnostic:
    """The error for a first word that `section` does not take."""
    homes = [home for home, forms in FORMS.items() if word.text in forms]
    if not homes:
        known = FORMS[section]
        what = "statement" if section == TOP else f"{section} option"
        fallback = "" if section == TOP else f"here you can write {', '.join(known)}"
        return Diagnostic(f'unknown {what} "{word.value}"', word.at, did_you_mean(word.text, known) or fallback)
    if TOP in homes:
        return Diagnostic(f'"{word.text}" belongs outside any block', word.at, 'close the block with "}" before it')
    learners = [home for home in homes if home in LEARNERS]
    if learners and section in LEARNERS:
        return Diagnostic(f'{section} has no option "{word.text}"', word.at, f"it is for {' and '.join(learners)}")
    home = f"model NAME = {homes[0]}" if homes[0] in LEARNERS else homes[0]
    return Diagnostic(f'"{word.text}" does not belong here', word.at, f"it goes between the braces of {home}")
