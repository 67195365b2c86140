"""The confusion matrix and the table of classes."""

from itertools import pairwise
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.evaluation.estimates import amount, recorded
from evalspec.evaluation.formulas import Compiled, Context, estimate
from evalspec.evaluation.rows_behind import rows_behind, withheld_where
from evalspec.evaluation.study import Study, builtin
from evalspec.language.spec import MetricRef
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.confusion import EACH_CLASS, MASS, ROWS
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import EVERYONE
from evalspec.record import OTHER, Amount, ClassMetrics, Estimate


def balance(study: Study) -> dict[str, Amount | None]:
    rows = study.sample.census(EVERYONE).by_class[ROWS, :-1, 0]
    return dict(zip(study.table.classes, map(amount, rows), strict=True)) if study.spec.target else {}


def confusion_matrix(study: Study, model: str) -> dict[str, dict[str, Amount | None]]:
    confusion, names = study.sample.confusion(study.predictors[model], EVERYONE), (*study.table.classes, OTHER)
    predictions = [names[prediction] for prediction in confusion.prediction.tolist()]
    ends = confusion.truth.searchsorted(np.arange(len(names))).tolist()

    def by_label(sums: Floats) -> dict[str, dict[str, Any]]:
        amounts, matrix = sums.tolist(), {}
        for name, (start, stop) in zip(study.table.classes, pairwise(ends), strict=True):
            row = dict(zip(predictions[start:stop], amounts[start:stop], strict=True))
            if len(row) < stop - start:  # a class that is itself called "(other)"
                row[OTHER] += amounts[predictions.index(OTHER, start)]
            if row:
                matrix[name] = row
        return matrix

    masses = confusion.sums[MASS]
    matrix = by_label(masses if study.sample.weighted else masses.astype(np.int64))
    if least := study.spec.report.min_rows:
        for truth, row in by_label(confusion.sums[ROWS]).items():
            matrix[truth] |= {prediction: None for prediction, rows in row.items() if rows < least}
    return matrix


def per_class(study: Study, model: str, further: dict[str, MetricRef]) -> dict[str, ClassMetrics]:
    support = balance(study)

    def by_class(ref: MetricRef) -> list[Estimate]:
        contexts = [Context(model, study.slicing(), label) for label in range(len(support))]
        return [found for [found] in estimate(study, [Compiled(study, ref, context) for context in contexts])]

    usual = "precision", "recall", "f1"
    if study.gives(model, "accuracy"):
        parts = [Part(name, study.predictors[model], EVERYONE, EACH_CLASS) for name in usual]
        measured = zip(usual, study.measurer.estimates(parts, study.spec.confidence), strict=True)
        precision, recall, f1 = (recorded(found, [METRICS[name].undefined] * len(support)) for name, found in measured)
        if least := study.spec.report.min_rows:
            each = zip(parts, (precision, recall, f1), strict=True)
            precision, recall, f1 = (withheld_where(rows_behind(study, part) < least, own) for part, own in each)
    else:
        precision, recall, f1 = (by_class(builtin(name)) for name in usual)
    others = {name: by_class(ref) for name, ref in further.items()}
    return {
        label: ClassMetrics(rows, precision[i], recall[i], f1[i], {name: own[i] for name, own in others.items()})
        for i, (label, rows) in enumerate(support.items())
    }


def never_predicted(study: Study, model: str) -> list[str]:
    hits, missed, mistaken = study.sample.confusion(study.predictors[model], EVERYONE).margins[ROWS, :, :, 0]
    return [study.table.classes[label] for label in np.flatnonzero((missed > 0) & (hits + mistaken == 0))]
