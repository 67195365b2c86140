"""The repeats of a cross-validation, one at a time."""

from collections.abc import Mapping
from copy import copy

from evalspec.evaluation.evaluator import Evaluator
from evalspec.evaluation.expressions.formulas import Compiled, FormulaContext
from evalspec.evaluation.expressions.too_few import too_few
from evalspec.language.spec import Expression
from evalspec.metrics.intervals.refitting import RefitMeasurer
from evalspec.record.estimates import amount, number
from evalspec.record.types import Fold


def each_repeat(evaluator: Evaluator) -> list[Evaluator]:
    """Each repeat as a evaluator of its own. Without repeats, the evaluator itself."""
    if not isinstance(evaluator.measurer, RefitMeasurer) or not evaluator.sample.later_repeats:
        return [evaluator]
    evaluators = []
    for measurer in evaluator.measurer.repeats:
        evaluators.append(repeat := copy(evaluator))
        repeat.sample, repeat.measurer = measurer.sample, RefitMeasurer(measurer.sample, [measurer])
    return evaluators


def by_repeat(evaluator: Evaluator, model: str, named: Mapping[str, Expression]) -> list[Fold]:
    repeats, everyone = _of_model(evaluator, model), evaluator.slicing()
    if len(repeats) == 1:
        return []
    context = FormulaContext(model, everyone)

    def value(repeat: Evaluator, expression: Expression) -> float | None:
        formula = Compiled(repeat, expression, context)
        return None if too_few(repeat, formula.combination, everyone.grouping)[0] else number(formula.values()[0])

    return [
        Fold(str(place), amount(everyone.rows[0]), {name: value(repeat, own) for name, own in named.items()})
        for place, repeat in enumerate(repeats, 1)
    ]


def _of_model(evaluator: Evaluator, model: str) -> list[Evaluator]:
    """A model given as columns answers alike in every repeat."""
    return each_repeat(evaluator) if evaluator.predictors[model].by_fold else [evaluator]
