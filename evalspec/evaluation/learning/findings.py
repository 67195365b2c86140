"""What a reviewer would say of how the learners were validated."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.evaluation.evaluator import Evaluator, builtin
from evalspec.evaluation.expressions.formulas import tabulate
from evalspec.evaluation.learning.learner_run import LearnerRun
from evalspec.evaluation.learning.splits import Split
from evalspec.language.spec import Validation
from evalspec.learners.examples import Answers
from evalspec.messages import translatable
from evalspec.record.types import Finding, finding

OVERFIT_MARGIN = 0.15  # above the upper end of the held-out interval
STRAY_SHARE = 0.01  # of the scored rows
MOST_NAMED = 5

_OVERFIT = translatable(
    "{model} has {metric} {training} on its training rows but {held_out} on held-out rows, so it has learned noise; "
    "try a larger min_leaf."
)
_OVERFIT_UNPRUNED = translatable(
    "{model} has {metric} {training} on its training rows but {held_out} on held-out rows, so it has learned noise; "
    "try c45 or a larger min_leaf."
)
_UNSEEN = translatable(
    "In {rows} of {total} rows, {model} has no branch for the value of {features}, and answers from all the training "
    "rows at that node."
)
_UNSEEN_IN_CASES = translatable(
    "In {rows} of {total} new cases, {model} has no branch for the value of {features}, and answers from all the "
    "training rows at that node."
)


def training_score() -> Finding:
    return finding(
        "training_score",
        "The learners are scored on the rows that they learned from, so these figures overstate how they will do on "
        "new rows.",
    )


def overfit(evaluator: Evaluator, model: str, kind: str, training: float) -> Iterator[Finding]:
    """`training` is a tree's value of the task's metric on its own training rows."""
    learning = evaluator.spec.task.learning
    assert learning is not None
    held_out = tabulate(evaluator, {"": builtin(learning.metric)}, evaluator.overall(model))[0][""]
    if held_out.value is None or held_out.upper is None or training <= held_out.upper + OVERFIT_MARGIN:
        return
    template = _OVERFIT_UNPRUNED if kind == "id3" and "c45" in learning.outputs else _OVERFIT
    values = {"training": f"{training:.3f}", "held_out": f"{held_out.value:.3f}", "metric": learning.metric}
    yield finding("overfit", template, model=model, **values)


def rare_class(classes: Sequence[str], truth: Codes, validation: Validation, split: Split) -> Iterator[Finding]:
    training, scored = (np.bincount(truth[own.rows], own.count, len(classes)) for own in (split.final, split.scored))
    folds = len(split.fold_names)
    rare = [code for code in training.argsort(kind="stable") if 0 < training[code] < folds]
    if validation.kind == "folds" and rare:
        yield finding(
            "rare_class",
            "Some of the {folds} folds hold no row of a class that has fewer rows than that: {classes}.",
            folds=str(folds),
            classes=_some([f'"{classes[code]}" ({training[code]:.0f})' for code in rare]),
        )
    elif len(absent := ((training == 0) & (scored > 0)).nonzero()[0]):
        yield finding(
            "rare_class",
            "No learner can predict a class that is among the scored rows but not the training rows: {classes}.",
            classes=_some([f'"{classes[code]}"' for code in absent]),
        )


def unseen_in_scored_rows(run: LearnerRun, answers: Answers, split: Split) -> list[Finding]:
    """Any large tree sends a few rows to a branch that it lacks. Many are worth a word, as is a wholly new label."""
    if answers.strayed is None or answers.strayed.max() < 0:
        return []
    rows, columns = split.scored.rows, run.examples.columns
    if np.average(answers.strayed >= 0, weights=split.scored.count) < STRAY_SHARE and all(
        np.isin(columns[feature][rows[answers.strayed == feature]], columns[feature][split.final.rows]).all()
        for feature in np.bincount(answers.strayed + 1)[1:].nonzero()[0].tolist()
    ):
        return []
    return unseen_value(run, answers, count=split.scored.count)


def unseen_value(run: LearnerRun, answers: Answers, count: Floats | None = None, cases: bool = False) -> list[Finding]:
    if answers.strayed is None or not (strayed := answers.strayed >= 0).any():
        return []
    by_feature = np.bincount(answers.strayed[strayed], None if count is None else count[strayed])
    names = [run.features[feature].name for feature in np.argsort(-by_feature, kind="stable") if by_feature[feature]]
    total = len(strayed) if count is None else count.sum()
    values = {"rows": f"{by_feature.sum():,.0f}", "total": f"{total:,.0f}", "features": _some(names)}
    return [finding("unseen_value", _UNSEEN_IN_CASES if cases else _UNSEEN, model=run.learner.name, **values)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f", … (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else "")
