"""A final model's answers for new rows: `predict { }` and `evalspec predict`."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.blocks.block import ByRole
from evalspec.data.new_rows import NewRows
from evalspec.data.table import Table
from evalspec.evaluation.learning.findings import unseen_value
from evalspec.evaluation.learning.learner_run import LearnerRun
from evalspec.evaluation.learning.rows import all_rows, columns_of, only_block, outputs_of
from evalspec.evaluation.learning.splits import CROSS_VALIDATION, split_for
from evalspec.evaluation.learning.training import choose
from evalspec.evaluation.learning.wording import Wording, least_for_answers
from evalspec.language.spec import Learner, Spec
from evalspec.learners.examples import Answers, Fitted, Settings, is_missing
from evalspec.learners.tree import FittedTree
from evalspec.record.types import Condition, Finding, Prediction


class Predicted(Struct, frozen=True):
    outputs: ByRole
    findings: list[Finding]


def predict_rows(spec: Spec, table: Table, new_rows: NewRows, model_name: str) -> Predicted:
    """Fit the learner as the report shows it, and apply it."""
    (learner,) = (model for model in spec.models if isinstance(model, Learner) and model.name == model_name)
    block = only_block(table)
    training = all_rows(block)
    if spec.validation is not None and spec.validation.kind not in CROSS_VALIDATION:
        training = split_for(spec, table, block, spec.validation).final
    learner_run = LearnerRun(spec, table, block, learner)
    learner_run.check(training, 1)
    with learner_run.learning():
        settings = choose(learner_run, training, record=False).settings
        model = learner_run.trainer.fit(training, settings)
    answers = learner_run.answer(model, settings, np.arange(new_rows.rows), new_rows)
    return Predicted(outputs_of(spec, learner, answers), unseen_value(learner_run, answers))


def predict_cases(
    learner_run: LearnerRun, model: Fitted, settings: Settings, cases: NewRows
) -> tuple[list[Prediction], list[Finding]]:
    answers = learner_run.answer(model, settings, np.arange(cases.rows), cases)
    classes = learner_run.table.classes
    wording = Wording(learner_run, model.forest, cases) if isinstance(model, FittedTree) else None
    least = least_for_answers(learner_run)
    predictions = []
    for place, case in enumerate(learner_run.spec.cases):
        values = {column.name: label.text for column, label in case.values}
        path, rows = [], settings.neighbors if settings.kind == "knn" else float(learner_run.table.rows.used)
        if wording and isinstance(model, FittedTree):
            node = int(model.ends(columns_of(cases, learner_run.features), np.array([place]))[0])
            path, rows = _path(wording, node, cases, place, values), model.forest.summary.size[node]
        prediction = Prediction(learner_run.learner.name, values, None, list(map(str, path)), tests=path)
        if least > 1 and rows < least:
            predictions.append(replace(prediction, withheld=True))
            continue
        answer = classes[answers.prediction[place]] if classes else float(answers.prediction[place])
        predictions.append(
            replace(prediction, prediction=answer, probabilities=_probabilities(learner_run, answers, place))
        )
    return predictions, unseen_value(learner_run, answers, cases=True)


def _probabilities(learner_run: LearnerRun, answers: Answers, place: int) -> dict[str, float]:
    table = learner_run.table
    if answers.probabilities is not None:
        return dict(zip(table.classes, answers.probabilities[place].tolist(), strict=True))
    if answers.score is None or learner_run.learner.kind == "svm":
        return {}
    score = float(answers.score[place])
    return {label: score if code == table.positive else 1 - score for code, label in enumerate(table.classes)}


def _path(wording: Wording, node: int, cases: NewRows, place: int, values: dict[str, str]) -> list[Condition]:
    """The conditions met, as far as the first test that has no single branch for the case."""
    path = [wording.condition(step) for step in wording.forest.ancestry(node)]
    if (feature := wording.forest.feature[node]) < 0:
        return path
    name = wording.features[feature].name
    if is_missing(columns_of(cases, wording.features)[feature])[place]:
        return [*path, Condition(name, "is missing")]
    given = {column.casefold(): value for column, value in values.items()}
    return [*path, Condition(name, "=", values.get(name, given.get(name.casefold(), "?")), has_branch=False)]
