"""The PSI of a model's output, or of a column."""

from evalspec.arrays import Floats
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import MetricRef
from evalspec.metrics.groups import Grouping
from evalspec.metrics.stability import psi_of_labels, psi_of_numbers


def psi(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, reference: int) -> Floats:
    key = ("column", ref.column.name) if ref.column else ("model", model), grouping, reference
    if key not in study.shifts:
        study.shifts[key] = _psi(study, ref, model, grouping, reference)
    return study.shifts[key]


def _psi(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, reference: int) -> Floats:
    table, where = study.table, (study.sample, grouping, reference)
    if ref.column is not None:
        feature = table.monitored[ref.column.name]
        name = feature.name
        if feature.nominal:
            return psi_of_labels(*where, lambda view: view.block.labels[name], len(table.labels[name]))
        return psi_of_numbers(*where, lambda view: view.block.numbers[name])
    assert model is not None
    predictor, task = study.predictors[model], study.spec.task
    if task == "regression":
        return psi_of_numbers(*where, lambda view: view.rows(predictor).predicted_number)
    if task == "binary" and "score" in supply.outputs(study.spec, study.models[model]):
        return psi_of_numbers(*where, lambda view: view.rows(predictor).stated_score)
    return psi_of_labels(*where, lambda view: view.rows(predictor).predicted_class, len(table.classes) + 1)
