"""What a reviewer would say of how the learners were validated."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.blocks.block import Block
from evalspec.data.table import Table
from evalspec.evaluation.learning.learned import Learned
from evalspec.evaluation.learning.learner_run import LearnerRun
from evalspec.evaluation.learning.rows import target_of
from evalspec.evaluation.learning.splits import Split
from evalspec.language.spec import Validation
from evalspec.learners.examples import Answers, Subset
from evalspec.record.types import Estimate, Finding, finding

OVERFIT_MARGIN = 0.15  # above the upper end of the held-out interval
STRAY_SHARE = 0.01  # of the scored rows
MOST_NAMED = 5


def training_score() -> Finding:
    return finding(
        "training_score",
        "The learners are scored on the rows that they learned from, so these figures overstate how they will do on "
        "new rows.",
    )


def overfit(learned: Learned, model: str, metric: str, held_out: Estimate) -> Finding | None:
    training = learned.training_scores.get(model)
    if training is None or held_out.value is None or held_out.upper is None or learned.validation.kind == "training":
        return None
    if training <= held_out.upper + OVERFIT_MARGIN:
        return None
    values = {"training": f"{training:.3f}", "held_out": f"{held_out.value:.3f}"}
    values["metric"] = metric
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

    def rows_by_class(sample: Subset) -> Floats:
        return np.bincount(target_of(block)[sample.rows].astype(np.intp), sample.count, len(table.classes)).astype(
            float
        )

    training, folds = rows_by_class(split.final), len(split.fold_names)
    rare = [code for code in training.argsort(kind="stable") if 0 < training[code] < folds]
    if validation.kind == "folds" and rare:
        return [
            finding(
                "rare_class",
                "Some of the {folds} folds hold no row of a class that has fewer rows than that: {classes}.",
                folds=str(folds),
                classes=_some([f'"{table.classes[code]}" ({training[code]:.0f})' for code in rare]),
            )
        ]
    if len(absent := ((training == 0) & (rows_by_class(split.scored) > 0)).nonzero()[0]):
        return [
            finding(
                "rare_class",
                "No learner can predict a class that is among the scored rows but not the training rows: {classes}.",
                classes=_some([f'"{table.classes[code]}"' for code in absent]),
            )
        ]
    return []


def unseen_in_scored_rows(learner_run: LearnerRun, answers: Answers, split: Split) -> list[Finding]:
    """Any large tree sends a few rows to a branch that it lacks. Many are worth a word, as is a wholly new label."""
    if answers.strayed is None or answers.strayed.max() < 0:
        return []
    rows, columns = split.scored.rows, learner_run.examples.columns
    if np.average(answers.strayed >= 0, weights=split.scored.count) < STRAY_SHARE and all(
        np.isin(columns[feature][rows[answers.strayed == feature]], columns[feature][split.final.rows]).all()
        for feature in np.bincount(answers.strayed + 1)[1:].nonzero()[0].tolist()
    ):
        return []
    return unseen_value(learner_run, answers, count=split.scored.count)


def unseen_value(
    learner_run: LearnerRun, answers: Answers, *, count: Floats | None = None, cases: bool = False
) -> list[Finding]:
    if answers.strayed is None or not (strayed := answers.strayed >= 0).any():
        return []
    by_feature = np.bincount(answers.strayed[strayed], None if count is None else count[strayed])
    names = [
        learner_run.features[feature].name for feature in np.argsort(-by_feature, kind="stable") if by_feature[feature]
    ]
    total = len(strayed) if count is None else count.sum()
    values = {"rows": f"{by_feature.sum():,.0f}", "total": f"{total:,.0f}", "features": _some(names)}
    if cases:
        return [
            finding(
                "unseen_value",
                "In {rows} of {total} new cases, {model} has no branch for the value of {features}, and answers from "
                "all the training rows at that node.",
                model=learner_run.learner.name,
                **values,
            )
        ]
    return [
        finding(
            "unseen_value",
            "In {rows} of {total} rows, {model} has no branch for the value of {features}, and answers from all the "
            "training rows at that node.",
            model=learner_run.learner.name,
            **values,
        )
    ]


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f", … (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else "")
