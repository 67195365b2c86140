"""The confusion matrix and the table of classes."""

import numpy as np

from evalspec.evaluation.estimates import amount
from evalspec.evaluation.formulas import Compiled, Context, estimate
from evalspec.evaluation.study import Study, builtin
from evalspec.metrics.confusion import MASS, ROWS
from evalspec.metrics.groups import EVERYONE
from evalspec.record import OTHER, Amount, ClassMetrics


def balance(study: Study) -> dict[str, Amount]:
    rows = study.sample.census(EVERYONE).by_class[ROWS, :-1, 0]
    return dict(zip(study.table.classes, map(amount, rows), strict=True)) if study.spec.target else {}


def confusion_matrix(study: Study, model: str) -> dict[str, dict[str, Amount]]:
    confusion, names = study.sample.confusion(study.predictors[model], EVERYONE), (*study.table.classes, OTHER)
    matrix: dict[str, dict[str, Amount]] = {}
    cells = confusion.truth.tolist(), confusion.prediction.tolist(), confusion.sums[MASS].tolist()
    for truth, prediction, mass in zip(*cells, strict=True):
        row = matrix.setdefault(names[truth], {})
        row[names[prediction]] = amount(mass + row.get(names[prediction], 0))
    return matrix


def per_class(study: Study, model: str) -> dict[str, ClassMetrics]:
    support = balance(study)
    contexts = [Context(model, study.slicing(), label) for label in range(len(support))]
    precision, recall, f1 = (
        estimate(study, [Compiled(study, builtin(name), context) for context in contexts])
        for name in ("precision", "recall", "f1")
    )
    return {
        label: ClassMetrics(rows, precision[index][0], recall[index][0], f1[index][0])
        for index, (label, rows) in enumerate(support.items())
    }


def never_predicted(study: Study, model: str) -> list[str]:
    hits, missed, mistaken = study.sample.confusion(study.predictors[model], EVERYONE).margins[ROWS, :, :, 0]
    return [study.table.classes[label] for label in np.flatnonzero((missed > 0) & (hits + mistaken == 0))]
