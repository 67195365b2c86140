"""Searches every observed score for the threshold that best meets a goal."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.evaluation.formulas import Compiled, Context, tabulate
from evalspec.evaluation.program import difference
from evalspec.evaluation.study import Study, builtin
from evalspec.language.expressions import leaves
from evalspec.language.spec import ColumnModel, Expression, MetricRef, Number, Suggestion
from evalspec.messages import translatable
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.combining import Measured
from evalspec.metrics.groups import EVERYONE
from evalspec.metrics.order import by_score
from evalspec.metrics.passes import run
from evalspec.metrics.ranking import Cells
from evalspec.metrics.tally import Tally, TallyFormula
from evalspec.metrics.traced import Traced
from evalspec.record import SuggestedThreshold

NO_THRESHOLD = translatable("no threshold gives the goal a value and meets the condition")
_SHOWN = ("precision", "recall", "fpr", "selection_rate")


def shown_metrics(study: Study, suggestion: Suggestion) -> dict[str, MetricRef]:
    parts = [suggestion.objective, *([suggestion.constraint.expression] if suggestion.constraint else [])]
    named = [leaf for part in parts for leaf in leaves(part) if isinstance(leaf, MetricRef)]
    usual = [builtin(name) for name in _SHOWN if study.spec.target or not METRICS[name].needs_truth]
    return {ref.name: ref for ref in (*named, *usual)}


def suggest(study: Study, model: str, suggestion: Suggestion) -> SuggestedThreshold:
    trial = _at_threshold(study, model, 0.0)
    constraint = suggestion.constraint.expression if suggestion.constraint else Number(1, suggestion.at)
    objective, allowed = (_at_each_cell(trial, model, part) for part in (suggestion.objective, constraint))
    direction = 1 if suggestion.maximize else -1

    def best(cells: Cells) -> tuple[float, float]:
        merit = direction * objective(cells)
        merit = np.where((allowed(cells) == 1) & np.isfinite(merit), merit, np.nan)
        place = _first_best(merit)
        return float(merit[place]), float(cells.score[place])

    predictor = study.predictors[model]
    merits, scores = np.array(
        run(study.sample.ranking(by_score, predictor, study.table.positive, EVERYONE).ask(best))
    ).T
    place = _first_best(merits)
    if np.isnan(merits[place]):
        return SuggestedThreshold(suggestion.text, None, None, {}, NO_THRESHOLD)
    threshold = float(-scores[place] if predictor.lower_is_positive else scores[place]) + 0.0
    named = shown_metrics(study, suggestion)
    [metrics] = tabulate(_at_threshold(study, model, threshold), named, Context(model, study.slicing()))
    return SuggestedThreshold(suggestion.text, threshold, float(direction * merits[place]) + 0.0, metrics)


def _first_best(merits: Floats) -> int:
    """Among equally good thresholds, the first selects fewest rows."""
    return int((difference(merits, np.fmax.reduce(merits)) == 0).argmax())


def _at_threshold(study: Study, model: str, threshold: float) -> Study:
    trial, own = copy(study), study.models[model]
    trial.predictors = {model: replace(study.predictors[model], threshold=threshold)}
    trial.models = {model: replace(own, threshold=threshold) if isinstance(own, ColumnModel) else own}
    return trial


def _at_each_cell(study: Study, model: str, expression: Expression) -> Callable[[Cells], Floats]:
    """The expression with the threshold at each cell's score, by the metrics' own formulas."""
    compiled, positive = Compiled(study, expression, Context(model, study.slicing())), study.table.positive
    terms: list[tuple[TallyFormula, bool, float | None] | Floats] = []
    for term in compiled.combination.terms:
        if not isinstance(term, Measured):
            terms.append(term.value)
        elif isinstance(compute := METRICS[term.part.metric].compute, TallyFormula):
            terms.append((compute, term.part.label in (None, positive), term.part.argument))
        else:
            terms += study.measurer.values([term.part])
    function: Callable[[Sequence[Traced]], Traced] = compiled.combination.function

    def values(cells: Cells) -> Floats:
        fn, tn = (
            difference(whole, part)
            for whole, part in ((cells.all_positives, cells.tp), (cells.all_negatives, cells.fp))
        )
        inputs = []
        for term in terms:
            if isinstance(term, tuple):
                compute, is_positive, argument = term
                tp, fp, *rest = (cells.tp, cells.fp, fn, tn)[:: 1 if is_positive else -1]
                term = compute.formula(Tally.of_two(tp, fp, rest[0], rest[1], argument)).value
            inputs.append(Traced(np.where(np.isfinite(term), term, np.nan)))
        return np.broadcast_to(function(inputs).value, cells.score.shape)

    return values
