"""Which columns of a file look like a model's output. Both the name and the values have to fit."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalspec.data.survey import SurveyedColumn
from evalspec.tasks.task import Task

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\x00-\x7f]+")
_PREDICTION = re.compile(r"preds?|predict(ed|ions?)?|yhat|ypred|forecasts?|fitted|.*ทำนาย.*")
_ANSWER = re.compile(
    r"p|y hat|estimate|guess|(\w+ )?answer|output|model (.|v? ?[0-9]+|output)"
)  # whole names: as words they are common
_PROBABILITY = re.compile(r"probs?|probas?|probability|probabilities|pd|scores?|risk|.*น่าจะเป็น.*")
_SCORE = re.compile(r"scores?|logits?")
_BESIDE_SCORE = re.compile(r"y|model|decision|raw|[a-z]|v?[0-9]+")  # `credit_score` is more likely a feature


class Guess(Struct, frozen=True):
    """One model, by the columns that it reads."""

    prediction: SurveyedColumn | None = None
    probability: SurveyedColumn | None = None
    score: SurveyedColumn | None = None
    by_class: dict[str, SurveyedColumn] = {}
    pattern: str = ""  # of the names in `by_class`, such as `p_{class}`

    def columns(self) -> list[SurveyedColumn]:
        return [column for column in (self.prediction, self.probability, self.score, *self.by_class.values()) if column]


def guess_models(
    columns: Sequence[SurveyedColumn], task: Task, classes: Sequence[str], positive: str | None
) -> list[Guess]:
    """`columns` are all but the target."""
    columns = [column for column in columns if column.distinct]
    if not task.has_classes:
        return [Guess(each) for each in columns if each.kind == "number" and _is_answer(each)]
    predictions = [each for each in columns if _predicts_labels(each, classes)]
    rest = [each for each in columns if each.kind == "number" and each not in predictions]
    if task.has_positive and positive is not None:
        scores = [guess for each in rest if (guess := _binary_score(each, classes, positive))]
    else:
        scores = list(_class_probabilities(rest, classes))
    if len(predictions) == len(scores) == 1:
        return [replace(scores[0], prediction=predictions[0])]
    return [*map(Guess, predictions), *scores]


def _words(name: str) -> list[str]:
    """
    >>> _words("y_predProba2")
    ['y', 'pred', 'proba', '2']
    """
    return [word.lower() for word in _WORD.findall(name)]


def _is_named(column: SurveyedColumn, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in _words(column.name) for pattern in patterns)


def _is_answer(column: SurveyedColumn) -> bool:
    return _is_named(column, _PREDICTION) or bool(_ANSWER.fullmatch(" ".join(_words(column.name))))


def _is_probability(column: SurveyedColumn) -> bool:
    return _words(column.name)[:1] == ["p"] or _is_named(column, _PROBABILITY) or _is_answer(column)


def _predicts_labels(column: SurveyedColumn, classes: Sequence[str]) -> bool:
    labels = set(column.labels)
    # Stray answers may stand among the classes; but among fractions, a 0 or a 1 is a confident probability.
    has_fractions = column.kind == "number" and any("." in label for label in labels)
    return not has_fractions and bool(labels & set(classes)) and _is_answer(column)


def _is_share(column: SurveyedColumn) -> bool:
    return column.lowest is not None and column.highest is not None and column.lowest >= 0 and column.highest <= 1


def _binary_score(column: SurveyedColumn, classes: Sequence[str], positive: str) -> Guess | None:
    words = _words(column.name)
    # The longest, since `not_spam` ends as `spam` does.
    ending = [label for label in classes if _words(label) and words[-len(_words(label)) :] == _words(label)]
    about = max(ending, key=len, default=None)
    if about not in (None, positive) or (about is None and {"neg", "negative", "not", "no"} & set(words)):
        return None
    is_class = about is not None and words == _words(about)
    if _is_share(column) and (is_class or _is_probability(column)):
        if not _is_named(column, _SCORE):
            return Guess(probability=column) if column.distinct > 2 or set(column.labels) - {"0", "1"} else None
        return Guess(score=column)
    others = [word for word in words if not _SCORE.fullmatch(word)]
    if len(others) < len(words) and all(
        _BESIDE_SCORE.fullmatch(word) or _PREDICTION.fullmatch(word) for word in others
    ):
        return Guess(score=column)
    return None


def _class_probabilities(columns: Sequence[SurveyedColumn], classes: Sequence[str]) -> Iterator[Guess]:
    """Each set of columns that are named alike but for the class, such as `p_cat` and `p_dog`."""
    shares = {column.name: column for column in columns if _is_share(column)}
    for name, column in shares.items():
        before, found, after = name.rpartition(classes[0])
        is_named = found and (name == found or _is_probability(column))
        if is_named and all(before + label + after in shares for label in classes):
            by_class = {label: shares[before + label + after] for label in classes}
            yield Guess(by_class=by_class, pattern=f"{before}{{class}}{after}")
