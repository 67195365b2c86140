"""What a reviewer would say of how the learners were validated."""

from typing import Literal

import numpy as np

from evalspec.arrays import Floats
from evalspec.data.table import Block, Table
from evalspec.evaluation.learning.learned import Learned
from evalspec.evaluation.learning.pupil import Pupil
from evalspec.evaluation.learning.splits import Split
from evalspec.language.spec import Validation
from evalspec.learners.examples import Answers, Sample
from evalspec.record import Estimate, Finding, finding

OVERFIT_MARGIN = 0.15  # above the upper end of the held-out interval
STRAY_SHARE = 0.01  # of the scored rows; any large tree sends a few to a branch that it lacks
MOST_NAMED = 5


def training_score() -> Finding:
    return finding(
        "training_score",
        "The learners are scored on the rows that they learned from, so these figures overstate how they will do on "
        "new rows.",
    )


def overfit(learned: Learned, model: str, held_out: Estimate) -> Finding | None:
    """`held_out` is the model's accuracy, or its R² in regression."""
    training = learned.training_scores.get(model)
    if training is None or held_out.value is None or held_out.upper is None or learned.validation.kind == "training":
        return None
    if training <= held_out.upper + OVERFIT_MARGIN:
        return None
    values = {"training": f"{training:.3f}", "held_out": f"{held_out.value:.3f}"}
    values["metric"] = "accuracy" if learned.table.classes else "r2"
    if learned.table.classes and learned.models[model].kind == "id3":
        return finding(
            "overfit",
            "{model} has {metric} {training} on its training rows but {held_out} on held-out rows, so it has learned "
            "noise; try c45 or a larger min_leaf.",
            model=model,
            **values,
        )
    return finding(
        "overfit",
        "{model} has {metric} {training} on its training rows but {held_out} on held-out rows, so it has learned "
        "noise; try a larger min_leaf.",
        model=model,
        **values,
    )


def rare_class(table: Table, block: Block, validation: Validation, split: Split) -> list[Finding]:
    if not table.classes:
        return []

    def rows_by_class(sample: Sample) -> Floats:
        assert block.truth is not None
        return np.bincount(block.truth[sample.rows].astype(np.intp), sample.count, len(table.classes)).astype(float)

    training = rows_by_class(split.final)
    if validation.kind == "folds":
        folds = len(split.fold_names)
        rare = ((training > 0) & (training < folds)).nonzero()[0]
        named = _some(
            [f'"{table.classes[code]}" ({training[code]:.0f})' for code in rare[training[rare].argsort(kind="stable")]]
        )
        return [
            finding(
                "rare_class",
                "Some of the {folds} folds hold no row of a class that has fewer rows than that: {classes}.",
                folds=str(folds),
                classes=named,
            )
        ][: len(rare)]
    absent = ((training == 0) & (rows_by_class(split.scored) > 0)).nonzero()[0]
    return [
        finding(
            "rare_class",
            "No learner can predict a class that is among the scored rows but not the training rows: {classes}.",
            classes=_some([f'"{table.classes[code]}"' for code in absent]),
        )
    ][: len(absent)]


def unseen_value(
    pupil: Pupil, answers: Answers, of: Literal["scored", "new", "cases"], count: Floats | None = None
) -> list[Finding]:
    if answers.strayed is None or not (strayed := answers.strayed >= 0).any():
        return []
    by_feature = np.bincount(answers.strayed[strayed], None if count is None else count[strayed])
    rows, total = by_feature.sum(), len(strayed) if count is None else count.sum()
    if of == "scored" and rows < STRAY_SHARE * total:
        return []
    names = [pupil.features[feature].name for feature in np.argsort(-by_feature, kind="stable") if by_feature[feature]]
    values = {"rows": f"{rows:,.0f}", "total": f"{total:,.0f}", "features": _some(names)}
    if of == "cases":
        return [
            finding(
                "unseen_value",
                "In {rows} of {total} new cases, {model} has no branch for the value of {features}, and answers from "
                "all the training rows at that node.",
                model=pupil.learner.name,
                **values,
            )
        ]
    return [
        finding(
            "unseen_value",
            "In {rows} of {total} rows, {model} has no branch for the value of {features}, and answers from all the "
            "training rows at that node.",
            model=pupil.learner.name,
            **values,
        )
    ]


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f", … (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else "")
