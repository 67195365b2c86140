"""A final model's answers for new rows: `predict { }` and `evalspec predict`."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.blocks.block import ByRole
from evalspec.data.new_rows import NewRows
from evalspec.data.table import Table
from evalspec.evaluation.learning.findings import unseen_value
from evalspec.evaluation.learning.learner_run import LearnerRun
from evalspec.evaluation.learning.rows import all_rows, columns_of, only_block
from evalspec.evaluation.learning.splits import CROSS_VALIDATION, split_for
from evalspec.evaluation.learning.tuning import choose
from evalspec.evaluation.learning.wording import Wording, least_for_answers, written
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
    run = LearnerRun(spec, table, block, learner)
    run.check(training, 1)
    with run.learning():
        settings = choose(run, training, record=False).settings
        model = run.trainer.fit(training, settings)
    answers = run.answer(model, settings, np.arange(new_rows.rows), new_rows)
    return Predicted(run.outputs(answers), unseen_value(run, answers))


def predict_cases(
    run: LearnerRun, model: Fitted, settings: Settings, cases: NewRows
) -> tuple[list[Prediction], list[Finding]]:
    answers = run.answer(model, settings, np.arange(cases.rows), cases)
    wording = Wording(run, model.forest, cases) if isinstance(model, FittedTree) else None
    least = least_for_answers(run)
    predictions = []
    for place, case in enumerate(run.spec.cases):
        values = {column.name: label.text for column, label in case.values}
        path, rows = [], settings.neighbors if settings.kind == "knn" else float(run.table.rows.used)
        if wording and isinstance(model, FittedTree):
            node = int(model.ends(columns_of(cases, run.features), np.array([place]))[0])
            path, rows = _path(wording, node, cases, place, values), model.forest.stats.size[node]
        prediction = Prediction(run.learner.name, values, None, list(map(str, path)), tests=path)
        if least > 1 and rows < least:
            predictions.append(replace(prediction, withheld=True))
            continue
        answer = written(run, answers.prediction[place])
        predictions.append(replace(prediction, prediction=answer, probabilities=_probabilities(run, answers, place)))
    return predictions, unseen_value(run, answers, cases=True)


def _probabilities(run: LearnerRun, answers: Answers, place: int) -> dict[str, float]:
    if answers.shares is None:
        return {}
    shares, positive = answers.shares[place].tolist(), run.table.positive
    if positive is not None:  # as in the metrics, the other class has what is left
        shares[1 - positive] = 1 - shares[positive]
    return dict(zip(run.table.classes, shares, strict=True))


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
