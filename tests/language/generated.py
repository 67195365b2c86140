"""Makes valid specs at random, and lays them out at random. The property tests and the fuzzer share it.

A statement is a list of tokens; a last entry that is itself a list is its block.
"""

import re

from msgspec import Struct

from evalspec.diagnostics import Place
from evalspec.tasks.task import Task

COLUMNS = [
    "age",
    "data",
    "count",
    "where",
    "in",
    "on",
    "for",
    "missing",
    "อายุ",
    "x_1",
    "`a-b c`",
    "`not`",
    "`all`",
    "2nd",
]
LABELS = ['"a"', "b", "1", '"01"', '"หมอนทอง"', '"x # y; {z}"', '"""5" nail"""', "because", "2.5"]
NUMBERS = ["0", "1", "0.8", ".25", "8e-1", "70%", "30", "2.", "$limit"]
LIMITS = [number for number in NUMBERS if number not in ("30", "2.")]  # that any metric may be held to
COMMENTS = ["# why", "#", "## a # b", '# "quote', "# { ( ;", "#ไทย  "]
ORDERS = ["<", "<=", ">", ">="]
METRICS = {
    "binary": [["recall"], ["auc"], ["f1"], ["brier"], ["mcc"], ["tp"], ["n"], ["fbeta", "(", "2", ")"]],
    "multiclass": [["accuracy"], ["macro_f1"], ["log_loss"], ["kappa"], ["n"], ["recall", "(", '"a"', ")"]],
    "regression": [["rmse"], ["mae"], ["r2"], ["mean_error"], ["n"], ["dropped_share"]],
}
OUTPUTS = {
    "binary": [["probability", "p"], ["threshold", "0.5"]],
    "multiclass": [["probabilities", '"p_{class}"'], ["prediction", "prediction"]],
    "regression": [["prediction", "score"]],
}


def joined(parts, separator=","):
    return [token for part in parts for token in (separator, *([part] if isinstance(part, str) else part))][1:]


def some(rng, options, least=1, most=4):
    return rng.sample(options, rng.randint(least, min(most, len(options))))


def arithmetic(rng, leaf, functions, depth=2):
    choice = rng.randrange(6) if depth else 0
    if choice < 2:
        return leaf()
    inner = arithmetic(rng, leaf, functions, depth - 1)
    if choice == 2:
        return rng.choice([["(", *inner, ")"], ["-", *inner], [rng.choice(functions), "(", *inner, ")"]])
    other = [rng.choice(NUMBERS)] if choice == 3 else arithmetic(rng, leaf, functions, depth - 1)
    return [*inner, rng.choice("+-*/"), *other]


def condition(rng, comparison, depth=2):
    choice = rng.randrange(5) if depth else 0
    if choice < 2:
        return comparison()
    inner = condition(rng, comparison, depth - 1)
    if choice == 2:
        return rng.choice([["not", *inner], ["(", *inner, ")"]])
    return [*inner, rng.choice(["and", "or"]), *condition(rng, comparison, depth - 1)]


def row_number(rng):
    return arithmetic(rng, lambda: [rng.choice(COLUMNS)], ["abs", "log", "exp"])


def row_condition(rng):
    def comparison():
        column = rng.choice(COLUMNS)
        return rng.choice(
            [
                [*row_number(rng), rng.choice([*ORDERS, "==", "!="]), rng.choice(NUMBERS)],
                [column, rng.choice(["==", "!="]), "$region"],
                [column, ">=", '"2026-10-01"'],
                [column, *rng.choice([["in"], ["not", "in"]]), "(", '"a"', ",", '"b"', ")"],
                [column, "is", *rng.choice([[], ["not"]]), "missing"],
            ]
        )

    return condition(rng, comparison)


def data(rng):
    options = [
        ["sheet", '"Results"'],
        ["encoding", '"cp874"'],
        ["separator", rng.choice(["tab", '";"'])],
        ["decimal", '","'],
        ["date_format", '"%d/%m/%Y"'],
        ["missing", '"NA"', ",", "-", "999"],
        ["join", '"j.csv"', "on", *joined(some(rng, COLUMNS)), [["decimal", '"."']]],
        ["relabel", rng.choice(COLUMNS), *joined([old, "as", '"new"'] for old in some(rng, LABELS))],
        ["derive", "risk", "=", *row_number(rng)],
        ["derive", "band", "=", "cut", "(", "age", ",", "-", "1", ",", "40", ")"],
        ["derive", "kind", "=", "if", "(", *row_condition(rng), ",", "month", "(", "day", ")", ",", '"x"', ")"],
        ["order", rng.choice(COLUMNS), *joined(some(rng, LABELS))],
        ["where", *row_condition(rng)],
        ["where", *row_condition(rng)],
        ["drop", "incomplete"],
    ]
    files = rng.choice([['"d.csv"'], ['"C:\\data\\a.csv"', "as", "dev", ",", '"b*.csv"', "into", "sample"]])
    return ["data", *files, some(rng, options, 0, 6)]


def metric_number(rng, task, extra=()):
    def leaf():
        name = rng.choice([*METRICS[task], *extra])
        return rng.choice([name, name, ["m", ".", *name]]) if name[0] not in ("overall", "previous") else name

    return arithmetic(rng, leaf, ["abs", "sqrt"])


def rule(rng, task):
    column, other = some(rng, COLUMNS, 2, 2)
    each = rng.choice([[], ["in", "each", column], ["in", "each", column, "and", "band"], ["for", "each", "class"]])
    each = [] if task == "regression" and "class" in each else each
    extra = [["mine"], ["previous", "(", "mine", ")"], *([["overall", "(", "mine", ")"]] if each else [])]
    sides = [metric_number(rng, task, extra), rng.choice([[rng.choice(LIMITS)], metric_number(rng, task, extra)])]
    if "class" in each:
        sides[0] = [*sides[0], "+", "recall"]  # something has to differ by class
    having = ["having", *condition(rng, lambda: ["n", rng.choice(ORDERS), rng.choice(NUMBERS)])]
    return [
        *rng.choice([["require"], ["require"], ["warn", "unless"]]),
        *joined(rng.sample(sides, 2), rng.choice(ORDERS)),
        *rng.choice([[], [], ["with", "confidence"], ["unless", "disproved"]]),
        *rng.choice([[], [], ["in", other, rng.choice(LABELS)], ["in", other, "-", "1"]]),
        *each,
        *rng.choice([[], having if each else []]),
        *rng.choice([[], ["because", '"""two\n  lines """']]),
    ]


def learner(rng, task):
    features = rng.choice([joined(some(rng, COLUMNS, 1, 12)), ["all"], ["all", "except", rng.choice(COLUMNS)]])
    kinds = {
        "id3": [["max_depth", "try", "1", ",", "2"], ["min_gain", "$limit"]],
        "knn": [["neighbors", "3"]],
        "svm": [["kernel", "rbf"], ["cost", "try", ".1", ",", "1e1"]],
        "majority": [],
        **({} if task == "regression" else {"c45": [["pruning", rng.choice(["none", "10%"])], ["min_leaf", "4"]]}),
    }
    kind = rng.choice(list(kinds))
    return ["model", "model", "=", kind, some(rng, [["features", *features], *kinds[kind]], 0)]


def statements(rng):
    task = rng.choice(list(METRICS))
    validations = [
        ["folds", "5"],
        ["leave_one_out"],
        ["by", rng.choice(COLUMNS)],
        ["holdout", "30%"],
        ["on", '"test.csv"'],
        ["on", "rows", "where", *row_condition(rng)],
        ["training"],
    ]
    optional = [
        ["title", rng.choice(['"A title"', "$region"])],
        ["count", rng.choice(COLUMNS)],
        ["weight", '"w w"'],
        ["cluster", "2024"],
        ["validate", *rng.choice(validations)],
        ["seed", "7"],
        ["confidence", "90%"],
        ["metrics", *joined([METRICS[task][0], *some(rng, [["mine"], *METRICS[task][1:]])])],
        ["baseline", "model"],
        ["slice", "by", "region", ",", *joined(some(rng, COLUMNS), "and")],
        ["fairness", "by", "sex", "and", "race", [["reference", rng.choice(LABELS), ",", rng.choice(LABELS)]]],
        ["stability", "by", "period", [["reference", "dev"], ["columns", *joined(some(rng, COLUMNS))]]],
        ["explain", "errors", "of", "m", [["max_depth", "2"]]],
        ["predict", [[column, rng.choice(LABELS)] for column in some(rng, COLUMNS)]],
        ["about", [["metric", '"text"'], ["where", "$region"]]],
        ["report", [["language", "th"], ["signoff", '"A"', ",", '"B"'], ["paper", "letter"]]],
    ]
    if task == "binary":
        optional.append(["suggest", "threshold", "maximize", "-", "(", "fn", ")", "subject", "to", "f1", ">", "$limit"])
    found = [
        ["param", "limit", "=", rng.choice(["0.3", "5%"])],
        ["param", "region", "=", rng.choice(['"north"', "south"])],
        data(rng),
        ["task", task],
        ["target", "target"],
        *([["positive", rng.choice(LABELS)]] if task == "binary" else []),
        ["model", "m", OUTPUTS[task]],
        learner(rng, task),
        ["metric", "mine", "=", *metric_number(rng, task)],
        ["previous", '"last.json"', *rng.choice([[], ["optional"]])],
        *some(rng, optional, 0, 8),
        *(rule(rng, task) for _ in range(rng.randint(0, 4))),
    ]
    rng.shuffle(found)
    return found


def lay_out(statements, rng, comments=None):
    """Text with random spaces and line ends. With a list for `comments`, it gets some, and blank lines too."""

    def line_end():
        if comments is None or rng.random() < 0.7:
            return "\n"
        comments.append(rng.choice(COMMENTS))
        return rng.choice([" ", "\n", "\n\n\t"]) + comments[-1] + rng.choice(["\n", "\n\n\n"])

    def end():
        return line_end() if rng.random() < 0.7 else rng.choice([";", " ; ", ";;"])

    def one(statement):
        text, depth, last = "", 0, ""
        for token in statement:
            if isinstance(token, list):
                inner = "".join(end() + one(option) for option in token)
                return f"{text}{rng.choice(['', ' '])}{{{inner}{rng.choice([end, str])()}}}"
            must_part = re.match(r"[\w$\"`.%]|[^\0-~]", token) and re.search(r"[\w\"`.%]$|[^\0-~]$", last)
            if (depth or last == ",") and rng.random() < 0.2:
                text += line_end()
            text += rng.choice([" ", "  ", "\t"] if must_part else ["", " "]) + token
            depth += (token == "(") - (token == ")")
            last = token
        return text

    return "".join(one(statement) + end() for statement in statements)


def meaning(value):
    """A Spec, or a part of one, without its places and source text."""
    if isinstance(value, Task):
        return value.name
    if isinstance(value, Struct):
        fields = () if isinstance(value, Place) else [name for name in value.__struct_fields__ if name != "sources"]
        return type(value).__name__, *(meaning(getattr(value, name)) for name in fields)
    if isinstance(value, dict):
        return {key: meaning(item) for key, item in value.items()}
    return tuple(map(meaning, value)) if isinstance(value, tuple) else value
