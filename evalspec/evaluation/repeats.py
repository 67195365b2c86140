"""The repeats of a cross-validation, one at a time."""

from collections.abc import Mapping
from copy import copy

from evalspec.evaluation import classes
from evalspec.evaluation.estimates import amount, number
from evalspec.evaluation.formulas import Compiled, Context
from evalspec.evaluation.rows_behind import too_few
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

    def value(repeat: Study, expression: Expression) -> float | None:
        formula = Compiled(repeat, expression, context)
        return None if too_few(repeat, formula.combination, everyone.grouping)[0] else number(formula.values()[0])

    return [
        Fold(str(place), amount(everyone.rows[0]), {name: value(repeat, own) for name, own in named.items()})
        for place, repeat in enumerate(repeats, 1)
    ]


def mean_confusion_matrix(study: Study, model: str) -> dict[str, dict[str, Amount | None]]:
    """Each row is counted once, shared among the answers that the repeats gave it."""
    matrices = [classes.confusion_matrix(repeat, model) for repeat in _of_model(study, model)]
    if len(matrices) == 1:
        return matrices[0]
    places = {name: place for place, name in enumerate(study.table.classes)}
    mean = {}
    for truth in matrices[0]:
        names = sorted({name for matrix in matrices for name in matrix[truth]}, key=places.__getitem__)
        cells = {name: [matrix[truth].get(name, 0) for matrix in matrices] for name in names}
        mean[truth] = {  # a cell that any repeat withholds stays so
            name: None if None in own else amount(sum(filter(None, own)) / len(own)) for name, own in cells.items()
        }
    return mean


def never_predicted(study: Study, model: str) -> list[str]:
    """The classes that no repeat predicted."""
    first, *later = (classes.never_predicted(repeat, model) for repeat in _of_model(study, model))
    in_all = set(first).intersection(*later)
    return [name for name in first if name in in_all]


def _of_model(study: Study, model: str) -> list[Study]:
    """A model given as columns answers alike in every repeat."""
    return each_repeat(study) if study.predictors[model].by_fold else [study]
