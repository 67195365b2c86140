"""Measures learners that cross-validation fitted again for each fold, in one repeat or several."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse

import numpy as np
from msgspec.structs import asdict, replace

from evalspec.arrays import Floats, Mask
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor
from evalspec.metrics.fit import Estimand
from evalspec.metrics.intervals.instability import with_instability
from evalspec.metrics.intervals.mover import Measured
from evalspec.metrics.intervals.single import Estimates
from evalspec.metrics.intervals.variance import Pair
from evalspec.metrics.measurer import Measurer


def variance_factor(folds: float) -> float:
    """Nadeau and Bengio's allowance for folds that learn from one another's rows.

    A row moves a cross-validated value where it is scored, and through the models that learn from it. Its influence
    value shows only the first.

    >>> variance_factor(2), variance_factor(5)
    (3.0, 2.25)
    """
    return 1 + folds / (folds - 1)


def is_refitted(estimand: Estimand) -> bool:
    return estimand.beside_refitted or (estimand.model is not None and estimand.model.by_fold)


def alike(terms: Sequence[Measured | Estimates]) -> list[Measured | Estimates]:
    """A formula's terms, all measured as a refitted learner's if any is, so that what they share still cancels."""
    if not any(isinstance(term, Measured) and is_refitted(term.estimand) for term in terms):
        return list(terms)
    return [
        replace(term, estimand=replace(term.estimand, beside_refitted=True))
        if isinstance(term, Measured) and not is_refitted(term.estimand)
        else term
        for term in terms
    ]


class RefitMeasurer(Measurer):
    """Widens the intervals of refitted estimands, and averages them over the repeats. Others are measured as ever.

    Repeats score the same rows again, so they add no evidence: the interval is as wide as an average repeat's.
    """

    def __init__(self, sample: ScoredSample, repeats: Sequence[Measurer]) -> None:
        super().__init__(sample)
        self.repeats = repeats
        self._halves = [Measurer(half) for half in sample.halves]

    def values(self, estimands: Sequence[Estimand]) -> list[Floats]:
        fixed, refitted = _divided(estimands)
        found = dict(zip(fixed, super().values(fixed), strict=True))
        for estimand, *each in zip(refitted, *(repeat.values(refitted) for repeat in self.repeats), strict=True):
            found[estimand] = _mean(np.array(each), ~np.isnan(each))
        return [found[estimand] for estimand in estimands]

    def estimates(self, estimands: Sequence[Estimand], level: float, pairs: Iterable[Pair] = ()) -> list[Estimates]:
        (fixed, refitted), pairs = _divided(estimands), list(pairs)
        fixed_pairs = [pair for pair in pairs if not is_refitted(pair.first)]
        refitted_pairs = [pair for pair in pairs if is_refitted(pair.first)]
        found = dict(zip(fixed, super().estimates(fixed, level, fixed_pairs), strict=True))
        by_repeat = (repeat.estimates(refitted, level, refitted_pairs) for repeat in self.repeats)
        for estimand, *each in zip(refitted, *by_repeat, strict=True):
            found[estimand] = _mean_estimates(each)
        learned = [own for own in dict.fromkeys(refitted) if self._halves and _can_swing(own, found[own])]
        for estimand, *each in zip(learned, *(half.values(learned) for half in self._halves), strict=True):
            found[estimand] = with_instability(estimand.metric, found[estimand], np.array(each), level)
        return [found[estimand] for estimand in estimands]

    def correlation(self, pair: Pair, level: float | None) -> Floats:
        if not is_refitted(pair.first):
            return super().correlation(pair, level)
        return np.asarray(np.mean([repeat.correlation(pair, level) for repeat in self.repeats], axis=0))


def measurer_for(sample: ScoredSample, factor: float) -> Measurer:
    """`factor` multiplies the variances of refitted estimands."""
    if factor == 1:
        return Measurer(sample)
    return RefitMeasurer(sample, [Measurer(own, factor) for own in (sample, *sample.later_repeats)])


def factor_of(measurer: Measurer, model: Predictor) -> float:
    """What multiplies a model's variances, for whatever is measured apart from this measurer."""
    return measurer.repeats[0]._variance_factor if isinstance(measurer, RefitMeasurer) and model.by_fold else 1.0


def _can_swing(estimand: Estimand, found: Estimates) -> bool:
    """Whether it is a learner's own, and has an interval to widen."""
    return estimand.model is not None and estimand.model.by_fold and bool((found.lower < found.upper).any())


def _divided(estimands: Sequence[Estimand]) -> tuple[list[Estimand], list[Estimand]]:
    return list(filterfalse(is_refitted, estimands)), list(filter(is_refitted, estimands))


@np.errstate(all="ignore")
def _mean(by_repeat: Floats, counted: Mask) -> Floats:
    """Over the repeats that count, NaN if none does. Equal values give just that value, without rounding."""
    highest = np.fmax.reduce(np.where(counted, by_repeat, np.nan))
    below = np.where(counted & (by_repeat != highest), by_repeat - highest, 0)
    return np.asarray(highest + below.sum(axis=0) / counted.sum(axis=0))


def _mean_estimates(each: Sequence[Estimates]) -> Estimates:
    """Over the repeats that have a value. If one of those has no interval, neither has the mean."""
    if len(each) == 1:
        return each[0]
    fields = {name: np.array([getattr(found, name) for found in each]) for name in asdict(each[0])}
    counted = ~np.isnan(fields["value"])
    means = {name: _mean(by_repeat, counted) for name, by_repeat in fields.items()}
    return Estimates(**means | {"dof": np.fmin.reduce(np.where(counted, fields["dof"], np.nan))})
