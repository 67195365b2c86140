"""The PSI of a model's output, or of a column."""

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Codes
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import MetricRef
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.psi_fit import Psi
from evalspec.metrics.stability import Binning, binned_numbers
from evalspec.record.types import OTHER


def psi_part(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, references: Codes) -> Part:
    """Undefined for a group whose reference is -1."""
    key = ("column", ref.column.name) if ref.column else ("model", model), grouping, references.tobytes()
    if key not in study.shifts:
        filled = np.where(references < 0, references.max(initial=0), references)
        compute = Psi(_binning(study, ref, model, grouping, filled), filled, references >= 0)
        study.shifts[key] = Part(replace(study.metric(ref), compute=compute), None, grouping)
    return study.shifts[key]


def label_names(study: Study, ref: MetricRef) -> tuple[str, ...]:
    """What the bins stand for, where they are of labels."""
    return (
        study.table.labels[study.table.monitored[ref.column.name].name] if ref.column else (*study.table.classes, OTHER)
    )


def _binning(study: Study, ref: MetricRef, model: str | None, grouping: Grouping, references: Codes) -> Binning:
    where = study.sample, grouping, references
    if ref.column is not None:
        feature = study.table.monitored[ref.column.name]
        name = feature.name
        if feature.nominal:
            return Binning(lambda view: view.block.labels[name], len(label_names(study, ref)))
        return binned_numbers(*where, lambda view: view.block.numbers[name])
    assert model is not None
    predictor, roles = study.predictors[model], supply.roles(study.spec, study.models[model])
    if keyword := next((role.keyword for role in roles if role.type != "class" and not role.of_one_class), ""):
        return binned_numbers(*where, lambda view: view.rows(predictor).outputs[keyword])
    return Binning(lambda view: view.rows(predictor).predicted_class, len(label_names(study, ref)))
