"""`evalspec init`: a starter spec for a data file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalspec.data.files.header import Header
from evalspec.data.formats.text import ENCODING_HINT
from evalspec.data.load import open_table
from evalspec.data.survey import Survey, SurveyedColumn, survey
from evalspec.diagnostics import DataError, Diagnostic, EvalspecError, Place, did_you_mean, printable
from evalspec.language.formatter import format_source
from evalspec.language.labels import canonical
from evalspec.language.layout import quoted, written_name
from evalspec.language.load import spec_from_text
from evalspec.report.text.summary import shortened
from evalspec.tasks.catalogue import TASKS, usual_task
from evalspec.tasks.task import Task
from evalspec.workflow import console
from evalspec.workflow.guesses import Guess, guess_models

_MOST_NUMBERED_CLASSES = 10  # a target with more whole numbers than this is taken for a quantity
_MOST_LISTED_CLASSES = 12
_MOST_SLICES = 12
_MOST_ROWS_FOR_FOLDS = 100_000
_NAME = "starter.eval"
_ENCODING_HINT = "name its encoding, as in --encoding cp1252 (Western) or --encoding cp874 (Thai)"

Renames = Mapping[str, str]


def init(path: Path, target: str, positive: str | None, task: str | None, encoding: str | None = None) -> None:
    try:
        text = starter_spec(path, target, positive, TASKS[task] if task else None, encoding)
    except DataError as error:  # there is no data block yet
        reworded = (replace(each, hint=each.hint.replace(ENCODING_HINT, _ENCODING_HINT)) for each in error.diagnostics)
        raise DataError(*reworded) from None
    console.emit(text)
    try:
        with open_table(spec_from_text(text, folder=Path(), name=_NAME)):
            pass
    except EvalspecError as error:
        raise EvalspecError(Diagnostic("the starter spec does not run yet"), *error.diagnostics) from error


def starter_spec(
    path: Path, target_name: str, positive: str | None, task: Task | None, encoding: str | None = None
) -> str:
    found = survey(path, target_name, encoding)
    target = _target(found, target_name, path)
    others = [column for column in found.columns if column is not target]
    positive = None if positive is None else canonical(positive)
    spellings = _spellings(target, positive) if task is None or task.has_positive else {}
    renames = {column.name: _renames(column, spellings) for column in found.columns}
    target, *others = (_relabelled(column, renames[column.name]) for column in (target, *others))
    is_chosen = bool(task or positive)
    task = task or _task(target, others, positive)
    _check_classes(target, task, positive, all_seen=found.whole)
    classes = list(dict.fromkeys([*target.labels, *([positive] if positive else [])]))
    models = guess_models(others, task, classes, positive)
    outputs = [column for model in models for column in model.columns()]
    paragraphs = [
        [f"title {quoted(f'Predicting {target.name}')}"],
        ["# The path is relative to this file.", *_data(path, found, [target, *outputs], renames)],
        [
            f"task {task.name}" + " # judged by the target's values: change it if that is wrong" * (not is_chosen),
            f"target {written_name(target.name)}",
            *([f"positive {quoted(positive)}"] if positive else []),
        ],
        list(_column_models(models, task, classes, all_seen=found.whole) if models else _learners(found, others, task)),
        list(_ideas(task, models, [column for column in others if column not in outputs])),
    ]
    return format_source("\n\n".join(map("\n".join, paragraphs)) + "\n", _NAME)


def _target(found: Survey, name: str, path: Path) -> SurveyedColumn:
    names = [column.name for column in found.columns]
    positions = Header(names).find(name)
    if not positions:
        hint = did_you_mean(name, names) or f"its columns are {_listed(names)}"
        raise DataError(Diagnostic(f'there is no column "{name}"', Place(str(path)), hint))
    for column, odd in found.units:
        message = f'the row with "{odd.text}" in "{column}" looks like a units row, not like data'
        raise DataError(Diagnostic(message, Place(str(path)), "remove that row from the file"))
    target = found.columns[positions[0]]
    if not target.distinct:
        raise DataError(Diagnostic(f'the column "{target.name}" has no values', Place(str(path))))
    return target


def _spellings(target: SurveyedColumn, positive: str | None) -> dict[str, str]:
    """One spelling for each of two classes, by its lower case. Among more classes, the case may be meant."""
    spellings = {
        label.casefold(): label for label in sorted(target.labels, key=lambda label: (label == positive, label))
    }
    return spellings if len(spellings) == 2 else {}


def _renames(column: SurveyedColumn, spellings: Renames) -> Renames:
    return {label: new for label in column.labels if (new := spellings.get(label.casefold(), label)) != label}


def _relabelled(column: SurveyedColumn, renames: Renames) -> SurveyedColumn:
    labels = tuple(dict.fromkeys(renames.get(label, label) for label in column.labels))
    return replace(column, labels=labels, distinct=len(labels)) if renames else column


def _task(target: SurveyedColumn, others: Sequence[SurveyedColumn], positive: str | None) -> Task:
    if positive is not None or target.distinct == 2:
        return usual_task(two_classes=True)
    if target.kind != "number":  # of a mixed one, reading will name the cell that is no number
        return usual_task(quantities=target.kind == "mixed")
    guesses = guess_models(others, usual_task(quantities=True), (), None)
    columns = [target, *(column for guess in guesses for column in guess.columns())]
    return usual_task(quantities=not all(map(_few_whole_numbers, columns)))


def _few_whole_numbers(column: SurveyedColumn) -> bool:
    return column.distinct <= _MOST_NUMBERED_CLASSES and all(label.lstrip("-").isdigit() for label in column.labels)


def _check_classes(target: SurveyedColumn, task: Task, positive: str | None, *, all_seen: bool) -> None:
    labels = f'"{target.name}" has {_listed(target.labels) or f"{target.distinct:,} different values"}'
    if not task.has_positive:
        if positive is not None:
            raise EvalspecError(Diagnostic(f"--positive is for a binary task, and this one is {task.name}"))
        if task.has_classes and not target.labels:
            raise DataError(Diagnostic(f"{labels}, too many for classes", hint="is that the right --target?"))
    elif target.distinct > 2:
        hint = "leave out --positive; in the spec, `relabel` merges classes and `missing` declares a marker such as NA"
        raise DataError(Diagnostic(f"a binary task has two classes, but {labels}", hint=hint))
    elif positive is None or (positive not in target.labels and (all_seen or target.distinct == 2)):
        problem = "say which class is positive" if positive is None else f'no row has the label "{positive}"'
        hint = "add --positive LABEL: the class that the model is meant to find, which precision and recall are about"
        raise EvalspecError(Diagnostic(f"{problem}: {labels}", hint=hint))


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(shortened([f'"{text}"' for text in texts], 20))


def _data(path: Path, found: Survey, needed: Sequence[SurveyedColumn], renames: Mapping[str, Renames]) -> list[str]:
    reading = found.reading
    options = {name: getattr(reading, name) for name in ("sheet", "encoding", "separator", "decimal", "date_format")}
    lines = [f"{name} {'tab' if value == chr(9) else quoted(value)}" for name, value in options.items() if value]
    if reading.missing:
        lines.append(f"missing {', '.join(map(quoted, reading.missing))}")
    for column in needed:
        if pairs := [f"{quoted(old)} as {quoted(new)}" for old, new in renames[column.name].items()]:
            lines.append(f"relabel {written_name(column.name)} {', '.join(pairs)}")
    for name, total in found.totals:
        has_gaps = any(column.missing for column in found.columns if column.name == name)
        gaps = f" or {written_name(name)} is missing" * has_gaps
        lines.append(f"where {written_name(name)} != {quoted(total.text)}{gaps} # that row looks like a total")
    if incomplete := [column.name for column in needed if column.missing]:
        lines += [_comment(f"Some rows lack {_listed(incomplete)}; the report counts them."), "drop incomplete"]
    start = f"data {quoted(path.as_posix())}"
    return [f"{start} {{", *lines, "}"] if lines else [start]


def _column_models(models: Sequence[Guess], task: Task, classes: Sequence[str], *, all_seen: bool) -> Iterator[str]:
    yield "# Found by the names and values of the columns. Check that they are what they seem."
    for number, model in enumerate(models, 1):
        yield f"model {_model_name(model, number)} {{"
        if model.prediction:
            yield f"prediction {written_name(model.prediction.name)}"
            if task.has_classes and set(model.prediction.labels) - set(classes):
                yield "invalid as wrong # some answers are no class"
        if model.probability:
            yield f"probability {written_name(model.probability.name)} # of the positive class"
        if model.score:
            yield f"score {written_name(model.score.name)} # higher is more positive; if not, add lower_is_positive"
        if (model.probability or model.score) and not model.prediction:
            yield "# For precision and recall, give the threshold that you use:\n# threshold 0.5"
        if model.by_class and not (all_seen and len(classes) <= _MOST_LISTED_CLASSES):
            yield f"probabilities {quoted(model.pattern)}"  # which also covers a rare class that was not surveyed
        else:
            for label, column in model.by_class.items():
                yield f"probability {written_name(column.name)} for {quoted(label)}"
        yield "}"


def _model_name(model: Guess, number: int) -> str:
    name = written_name(model.columns()[0].name)
    return f"model_{number}" if model.by_class or name.startswith('"') else name


def _learners(found: Survey, others: Sequence[SurveyedColumn], task: Task) -> Iterator[str]:
    unusable = [column.name for column in others if column.kind in ("mixed", "date") or not column.distinct]
    yield "# No column looks like a model's output, so a tree is learned here. If one is, write instead:"
    yield "# model mine { prediction COLUMN }"
    if all(column.name in unusable or _names_rows(column, found.rows) for column in others):
        yield "model simplest = majority"
        return
    yield f"model tree = {'c45' if task.has_classes else 'id3'} {{"
    if unusable:
        yield "# Left out: dates, empty columns, and numbers mixed with text."
    yield "features all" + f" except {', '.join(map(written_name, unusable))}" * bool(unusable)
    if not task.has_classes:
        yield "max_depth 6\nmin_leaf 5"
    yield "}"
    yield f"model simplest = majority # always answers the {'commonest class' if task.has_classes else 'mean'}"
    yield "baseline simplest"
    is_large = not found.whole or found.rows > _MOST_ROWS_FOR_FOLDS
    yield f"validate {'holdout 0.3' if is_large else 'folds 10'} # score each model on rows that it did not see"


def _names_rows(column: SurveyedColumn, rows: int) -> bool:
    """`features all` leaves such a column out."""
    return rows >= 20 and (column.counts_rows or (column.kind == "label" and 2 * column.distinct > rows))


def _ideas(task: Task, models: Sequence[Guess], others: Sequence[SurveyedColumn]) -> Iterator[str]:
    """Statements that would run once their # is removed."""
    if groups := [column.name for column in others if column.kind == "label" and 1 < column.distinct <= _MOST_SLICES]:
        yield "# To see each group's numbers:"
        yield _comment(f"slice by {', '.join(map(written_name, groups[:3]))}") + "\n"
    has_labels = not models or models[0].prediction
    metric = task.first_rule[0 if has_labels else -1]
    if len(models) > 1:
        metric = f"{_model_name(models[0], 1)}.{metric}"
    yield "# To make it a test that can fail, set your own limit:"
    yield _comment(f"require {metric} >= 0.8 with confidence")


def _comment(text: str) -> str:
    return f"# {printable(text)}"
