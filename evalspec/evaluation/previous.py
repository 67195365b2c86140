"""An earlier run's record, as `previous(…)` reads it."""

import hashlib
import os
from pathlib import Path

import numpy as np

from evalspec.diagnostics import DataError, Diagnostic, SpecError, did_you_mean
from evalspec.evaluation.definitions import custom_metrics
from evalspec.evaluation.records import from_json
from evalspec.evaluation.slicing import Slicing
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import MetricRef, Spec
from evalspec.messages import translatable
from evalspec.metrics.catalogue import ALIASES
from evalspec.metrics.distributions import normal_quantile
from evalspec.metrics.intervals import Estimates
from evalspec.record import DataFile, Estimate, ModelResults, Results

NOT_RECORDED = translatable("the previous record does not hold this metric here")


def load(spec: Spec) -> tuple[Results, DataFile] | None:
    """None when the spec names no record, or an optional one that is absent."""
    if spec.previous is None:
        return None
    file = spec.previous.file
    location = file.folder / file.written.replace("\\", "/")
    try:
        raw = location.read_bytes()
    except OSError as error:
        if spec.previous.optional and isinstance(error, FileNotFoundError):
            return None
        hint = "" if spec.previous.optional else 'write "optional" after it to skip its rules until there is one'
        raise DataError(Diagnostic(f'cannot read "{file.written}": {error.strerror}', file.at, hint)) from None
    path = Path(os.path.relpath(location, spec.folder)).as_posix()
    record = from_json(raw, path)
    positive = spec.positive and spec.positive.text
    if (record.task, record.positive) != (spec.task, positive):
        then = record.task + (f' with the positive class "{record.positive}"' if record.positive else "")
        hint = "its numbers mean something else: use a record of this evaluation"
        raise DataError(Diagnostic(f'"{file.written}" records another task: {then}', file.at, hint))
    return record, DataFile(path, hashlib.sha256(raw).hexdigest(), len(raw), "previous")


def lookup(
    study: Study, ref: MetricRef, model: str | None, slices: Slicing, label: int | None, level: float
) -> tuple[Estimates, list[str]]:
    """The recorded metric in each slice, with its interval scaled to `level`, and the reasons where it has none."""
    record = study.previous
    assert record is not None
    results = _model(record, ref, model, study)
    for name, formula in custom_metrics(study.spec, [ref]).items():
        if name in record.definitions and (then := record.definitions[name].formula) != formula.text:
            hint = "give the new formula a new name, or compare built-in metrics"
            raise SpecError(Diagnostic(f"in the previous record {name} was {then}", ref.at, hint))
    name = _resolved(ref.name)
    tables = {frozenset(piece.by.items()): piece.metrics for piece in results.slices}
    for shift in results.stability:
        tables[frozenset(shift.by.items())] = {**tables.get(frozenset(shift.by.items()), {}), **shift.psi}
    tables[frozenset()] = results.metrics
    if label is not None and ref.label is None and (ref.metric in study.spec.formulas or study.takes_class(ref)):
        own = results.per_class.get(study.table.classes[label])
        usual = {"precision": own.precision, "recall": own.recall, "f1": own.f1} if own else {}
        tables = {frozenset(): usual | own.metrics} if own else {}
    found: list[Estimate | None] = [
        next((value for key, value in tables.get(frozenset(by.items()), {}).items() if _resolved(key) == name), None)
        for by in slices.by
    ]
    fields = [(e.value, e.lower, e.upper, e.standard_error) if e else (None,) * 4 for e in found]
    value, lower, upper, error = np.array(fields, np.float64).reshape(-1, 4).T
    stretch = normal_quantile(level) / normal_quantile(record.confidence)
    lower, upper = (value + (end - value) * stretch for end in (lower, upper))
    return Estimates(value, lower, upper, error, value + np.inf), [(e and e.reason) or NOT_RECORDED for e in found]


def _resolved(name: str) -> str:
    metric, bracket, arguments = name.partition("(")
    return ALIASES.get(metric, metric) + bracket + arguments


def _model(record: Results, ref: MetricRef, model: str | None, study: Study) -> ModelResults:
    """The model of that name; for a bare metric, failing that, the record's only model besides its baseline."""
    if model in record.models:
        return record.models[model]
    judged = [name for name in record.models if name != record.baseline] or list(record.models)
    is_model_free = ref.metric not in study.spec.formulas and supply.is_model_free(ref)
    if judged and ref.model is None and (len(judged) == 1 or model is None or is_model_free):
        return record.models[judged[0]]
    hint = did_you_mean(model or "", record.models) or f"it has {', '.join(record.models)}"
    raise SpecError(Diagnostic(f'the previous record has no model "{model}"', ref.at, hint))
