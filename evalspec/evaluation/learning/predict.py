"""A final model's answers for new rows: `predict { }` and `evalspec predict`."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.blocks.block import ByRole
from evalspec.data.new_rows import NewRows
from evalspec.data.table import Table
from evalspec.evaluation.learning.findings import unseen_value
from evalspec.evaluation.learning.pupil import Pupil
from evalspec.evaluation.learning.rows import all_rows, columns_of, only_block, outputs_of
from evalspec.evaluation.learning.splits import CROSS_VALIDATION, split_for
from evalspec.evaluation.learning.training import choose
from evalspec.evaluation.learning.wording import Wording, least_for_answers
from evalspec.language.spec import Learner, Spec
from evalspec.learners.examples import Answers, Fitted, Settings, is_missing
from evalspec.learners.tree import Tree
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
    pupil = Pupil(spec, table, block, learner)
    pupil.check(training, 1)
    with pupil.learning():
        settings = choose(pupil, training, record=False).settings
        model = pupil.trainer.fit(training, settings)
    answers = pupil.answer(model, settings, np.arange(new_rows.rows), new_rows)
    return Predicted(outputs_of(spec, learner, answers), unseen_value(pupil, answers))


def predict_cases(
    pupil: Pupil, model: Fitted, settings: Settings, cases: NewRows
) -> tuple[list[Prediction], list[Finding]]:
    answers = pupil.answer(model, settings, np.arange(cases.rows), cases)
    classes = pupil.table.classes
    wording = Wording(pupil, model.forest, cases) if isinstance(model, Tree) else None
    least = least_for_answers(pupil)
    predictions = []
    for place, case in enumerate(pupil.spec.cases):
        values = {column.name: label.text for column, label in case.values}
        path, rows = [], settings.neighbors if settings.kind == "knn" else float(pupil.table.rows.used)
        if wording and isinstance(model, Tree):
            node = int(model.ends(columns_of(cases, pupil.features), np.array([place]))[0])
            path, rows = _path(wording, node, cases, place, values), model.forest.summary.size[node]
        prediction = Prediction(pupil.learner.name, values, None, list(map(str, path)), tests=path)
        if least > 1 and rows < least:
            predictions.append(replace(prediction, withheld=True))
            continue
        answer = classes[answers.prediction[place]] if classes else float(answers.prediction[place])
        predictions.append(replace(prediction, prediction=answer, probabilities=_probabilities(pupil, answers, place)))
    return predictions, unseen_value(pupil, answers, cases=True)


def _probabilities(pupil: Pupil, answers: Answers, place: int) -> dict[str, float]:
    table = pupil.table
    if answers.probabilities is not None:
        return dict(zip(table.classes, answers.probabilities[place].tolist(), strict=True))
    if answers.score is None or pupil.learner.kind == "svm":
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
