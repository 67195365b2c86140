"""The repeats of a cross-validation, one at a time."""

from collections import Counter
from collections.abc import Mapping
from copy import copy

from evalspec.evaluation import classes
from evalspec.evaluation.estimates import amount, number
from evalspec.evaluation.formulas import Compiled, Context
from evalspec.evaluation.study import Study
from evalspec.language.spec import Expression
from evalspec.metrics.refitting import RefitMeasurer
from evalspec.record import Amount, Fold


def each_repeat(study: Study) -> list[Study]:
    """Each repeat as a study of its own. Without repeats, the study itself."""
    if not isinstance(study.measurer, RefitMeasurer) or not study.sample.later_repeats:
        return [study]
    studies = []
    for measurer in study.measurer.repeats:
        studies.append(repeat := copy(study))
        repeat.sample, repeat.measurer = measurer.sample, RefitMeasurer(measurer.sample, [measurer])
    return studies


def by_repeat(study: Study, model: str, named: Mapping[str, Expression]) -> list[Fold]:
    repeats, everyone = _of_model(study, model), study.slicing()
    if len(repeats) == 1:
        return []
    context = Context(model, everyone)
    return [
        Fold(
            str(place),
            amount(everyone.rows[0]),
            {name: number(Compiled(repeat, expression, context).values()[0]) for name, expression in named.items()},
        )
        for place, repeat in enumerate(repeats, 1)
    ]


def mean_confusion_matrix(study: Study, model: str) -> dict[str, dict[str, Amount]]:
    """Each row is counted once, shared among the answers that the repeats gave it."""
    matrices = [classes.confusion_matrix(repeat, model) for repeat in _of_model(study, model)]
    if len(matrices) == 1:
        return matrices[0]
    places = {name: place for place, name in enumerate(study.table.classes)}
    mean = {}
    for truth in matrices[0]:
        totals: Counter[str] = Counter()
        for matrix in matrices:
            totals.update(matrix[truth])
        mean[truth] = {name: amount(totals[name] / len(matrices)) for name in sorted(totals, key=places.__getitem__)}
    return mean


def never_predicted(study: Study, model: str) -> list[str]:
    """The classes that no repeat predicted."""
    first, *later = (classes.never_predicted(repeat, model) for repeat in _of_model(study, model))
    in_all = set(first).intersection(*later)
    return [name for name in first if name in in_all]


def _of_model(study: Study, model: str) -> list[Study]:
    """A model given as columns answers alike in every repeat."""
    return each_repeat(study) if study.predictors[model].by_fold else [study]
