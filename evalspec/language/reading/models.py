"""Reads `model` and `explain errors`."""

from collections.abc import Callable

from evalspec.language.reading.data import Folders, read_join
from evalspec.language.reading.problems import Fault
from evalspec.language.reading.words import Block, Words, refuse_repeats
from evalspec.language.spec import Column, ColumnModel, Explanation, Features, Label, Learner, Model
from evalspec.language.vocabulary import FORMS, LEARNERS
from evalspec.metrics.declaration import Task


def _probability_threshold(words: Words) -> float:
    return words.number(lambda value: 0 <= value <= 1, "from 0 to 1 for a probability")


def _above_zero(words: Words) -> float:
    return words.number(lambda value: value > 0, "above 0")


_NUMERIC_OPTIONS: dict[str, Callable[[Words], float]] = {
    "threshold": _probability_threshold,
    "max_depth": lambda words: words.whole(0),
    "min_leaf": lambda words: words.whole(1),
    "min_gain": lambda words: words.number(lambda value: value >= 0, "0 or more"),
    "pruning": lambda words: words.number(lambda value: 0 < value <= 0.5, "above 0 and at most 0.5"),
    "neighbors": lambda words: words.whole(1),
    "cost": _above_zero,
    "gamma": _above_zero,
}
_NAMED_OPTIONS = {"criterion": ("gain", "gain_ratio", "gini"), "kernel": ("rbf", "linear")}

# The statements of a model's block that each task has no use for, and what to write in their place.
_UNFIT: dict[Task, tuple[tuple[str, ...], str]] = {
    "binary": (("probabilities",), "write: probability COLUMN, that of the positive class"),
    "multiclass": (("score", "threshold"), 'give prediction COLUMN, or probabilities "p_{class}"'),
    "regression": (
        ("probability", "probabilities", "score", "threshold", "invalid"),
        "a regression model gives a number: prediction COLUMN",
    ),
}


def read_model(words: Words, task: Task | None, folders: Folders) -> Model:
    name = words.name()
    if words.accept("="):
        return _learner(words, name, task)
    if words.statement.block is None:
        raise words.wanted('"{" or "="')
    return _column_model(words, name, task, folders)


def read_explanation(words: Words) -> Explanation:
    words.expect("errors", "of")
    default = Explanation(words.name(), words.last_at)
    block = words.block("explain")
    return Explanation(
        default.model,
        default.at,
        _features(block),
        block.one("max_depth", lambda words: words.whole(1)) or default.max_depth,
        block.one("min_leaf", lambda words: words.whole(1)) or default.min_leaf,
    )


def _column_model(words: Words, name: str, task: Task | None, folders: Folders) -> ColumnModel:
    at, problems = words.last_at, words.context.problems
    failures = problems.failures
    block = words.block("model")

    def probability(words: Words) -> tuple[Label | None, Column]:
        column = words.column()
        label = words.label() if words.accept("for") else None
        if label and task == "binary":
            raise Fault("a binary model gives one probability", label.at, _UNFIT["binary"][1])
        if not label and task == "multiclass":
            hint = 'write: probability COLUMN for LABEL, once for each class, or probabilities "p_{class}"'
            raise Fault("say which class this is the probability of", words.at, hint)
        return label, column

    single = block.one("probability", probability) if task == "binary" else None
    several = block.every("probability", probability) if task != "binary" else ()
    by_class = tuple((label, column) for label, column in several if label)
    words.context.attempt(lambda: refuse_repeats((label.text, label.at) for label, _ in by_class))
    score = block.one("score", lambda words: (words.column(), words.accept("lower_is_positive")))
    model = ColumnModel(
        name,
        at,
        prediction=block.one("prediction", Words.column),
        probability=single[1] if single else None,
        score=score[0] if score else None,
        lower_is_positive=bool(score and score[1]),
        threshold=block.one("threshold", _probability_threshold if single else Words.number),
        class_probabilities=by_class,
        probability_pattern=block.one("probabilities", _pattern),
        source=block.one("from", lambda words: read_join(words, folders)),
        invalid_as_wrong=bool(block.one("invalid", _invalid)),
    )
    if problems.failures == failures:
        _check_outputs(block, model, task)
    if problems.failures > failures:
        problems.doubt("model", f"model {name}")
    return model


def _pattern(words: Words) -> Column:
    column = words.column()
    if "{class}" not in column.name:
        raise Fault("this name needs {class}, where each class's label goes", column.at, words.form)
    return column


def _invalid(words: Words) -> bool:
    words.expect("as", "wrong")
    return True


def _check_outputs(block: Block, model: ColumnModel, task: Task | None) -> None:
    given, add = block.places, block.context.problems.add
    keywords, hint = _UNFIT[task] if task else ((), "")
    for keyword in (unfit := [keyword for keyword in keywords if keyword in given]):
        add(f"{keyword} does not apply to a {task} task", given[keyword], hint)
    if unfit:
        return
    graded = [keyword for keyword in given if keyword in ("probability", "probabilities", "score")]
    if not graded and "prediction" not in given:
        hint = "name its column: prediction COLUMN" + (", probability COLUMN or score COLUMN" * (task == "binary"))
        add(f'the model "{model.name}" has no output', model.at, hint)
    elif len(graded) > 1:
        add(f"a model gives {graded[0]} or {graded[1]}, not both", given[graded[1]], "keep one")
    elif "threshold" in given and "prediction" in given:
        add("prediction already gives the label, so a threshold cannot", given["threshold"], "keep one of the two")
    elif "invalid" in given and "prediction" not in given:
        add("invalid as wrong needs predicted labels", given["invalid"], "add: prediction COLUMN")


def _learner(words: Words, name: str, task: Task | None) -> Learner:
    at = words.items[1].at
    kind = words.choice("learner", LEARNERS)
    add = words.context.problems.add
    if kind == "c45" and task == "regression":
        add("c45 learns classes, not numbers", words.last_at, "id3 grows regression trees")
    block = words.block(kind)
    learner = Learner(name, at, kind, _features(block), {}, {})
    for option in FORMS[kind]:
        if option in _NUMERIC_OPTIONS or option in _NAMED_OPTIONS:
            block.one(option, lambda words: _option(words, learner))
    given = block.places
    if "threshold" in given and task not in ("binary", None):
        add(f"threshold does not apply to a {task} task", given["threshold"], "leave it out")
    elif "threshold" in given and kind == "majority":
        add("majority has no score to put a threshold on", given["threshold"], "leave it out")
    if "criterion" in given and task == "regression":
        add("a regression tree always splits by variance reduction", given["criterion"], "leave it out")
    if "gamma" in given and learner.options.get("kernel") == "linear":
        add("gamma does not apply to the linear kernel", given["gamma"], "leave it out")
    return learner


def _option(words: Words, learner: Learner) -> None:
    option = words.keyword
    if option in _NAMED_OPTIONS:
        learner.options[option] = words.choice(option, _NAMED_OPTIONS[option])
        return
    read = Words.number if (option, learner.kind) == ("threshold", "svm") else _NUMERIC_OPTIONS[option]
    if words.accept("try"):
        values = words.several(lambda: (read(words), words.last_at))
        refuse_repeats((str(value), place) for value, place in values)
        learner.tries[option] = tuple(value for value, _ in values)
    elif option == "pruning" and words.peek_value() == "none":
        learner.options[option] = words.text()
    else:
        learner.options[option] = read(words)
        if words.next_is(","):
            raise Fault(f"{option} takes one value", words.take().at, f"to choose among several: {option} try ...")


def _features(block: Block) -> Features:
    def read(words: Words) -> Features:
        if not words.accept("all"):
            return Features(words.columns())
        if words.next_is(","):
            raise Fault('"all" stands for every column', words.last_at, "for a column of that name, write: `all`")
        return Features(None, words.columns() if words.accept("except") else ())

    features = block.one("features", read) or Features()
    nominal = tuple(column for columns in block.every("nominal", Words.columns) for column in columns)
    listed = {column.name.casefold() for column in features.listed or ()}
    for column in nominal:
        if listed and column.name.casefold() not in listed:
            block.context.problems.add(f'"{column.name}" is not among the features', column.at, "list it there too")
    return Features(features.listed, features.excepted, nominal)
