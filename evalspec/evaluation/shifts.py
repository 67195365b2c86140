"""The PSI of a model's output, or of a column."""

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import MetricRef
from evalspec.metrics.groups import Grouping
from evalspec.metrics.stability import psi_of_labels, psi_of_numbers


def psi(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, references: Codes) -> Floats:
    """NaN for a group whose reference is -1."""
    key = ("column", ref.column.name) if ref.column else ("model", model), grouping, references.tobytes()
    if key not in study.shifts:
        found = _psi(study, ref, model, grouping, np.where(references < 0, references.max(initial=0), references))
        study.shifts[key] = np.where(references < 0, np.nan, found)
    return study.shifts[key]


def _psi(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, references: Codes) -> Floats:
    table, where = study.table, (study.sample, grouping, references)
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
