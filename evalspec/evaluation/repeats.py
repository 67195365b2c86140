"""The repeats of a cross-validation, one at a time."""

from collections.abc import Mapping
from copy import copy

from evalspec.evaluation.formulas import Compiled, Context
from evalspec.evaluation.rows_behind import too_few
from evalspec.evaluation.study import Study
from evalspec.language.spec import Expression
from evalspec.metrics.refitting import RefitMeasurer
from evalspec.record.estimates import amount, number
from evalspec.record.types import Fold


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


def _of_model(study: Study, model: str) -> list[Study]:
    """A model given as columns answers alike in every repeat."""
    return each_repeat(study) if study.predictors[model].by_fold else [study]
