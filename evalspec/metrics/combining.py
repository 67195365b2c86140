"""The interval of a formula, from the intervals and correlations of its parts (MOVER: Zou and Donner, 2008)."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats, Mask
from evalspec.metrics.fit import Part
from evalspec.metrics.intervals import Estimates
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.moments import Pair
from evalspec.metrics.traced import Traced

Function = Callable[[Sequence[Traced]], Traced]


class Measured(Struct, frozen=True):
    """A part: in each group that the formula is about, or always in one pinned group."""

    part: Part
    pinned: int | None = None


class Combination(Struct, frozen=True):
    """A function of terms, in some groups of the grouping that its unpinned terms share.

    A term given as Estimates is independent of the others. Where the function depends on its terms only through
    the quotient of two, `ratio` names them.
    """

    terms: list[Measured | Estimates]
    function: Function
    groups: Codes
    ratio: tuple[int, int] | None = None

    @property
    def measured(self) -> dict[int, Measured]:
        return {index: term for index, term in enumerate(self.terms) if isinstance(term, Measured)}

    def place(self, term: Measured) -> Codes:
        return self.groups if term.pinned is None else np.full(len(self.groups), term.pinned)

    def pairs(self) -> dict[tuple[int, int], tuple[Pair, Codes]]:
        """For any two measured terms, their pair and the groups of it that matter."""
        ordered = sorted(self.measured.items(), key=lambda item: item[1].pinned is not None)
        return {
            (i, j): (Pair(first.part, second.part, second.pinned), self.place(first))
            for (i, first), (j, second) in combinations(ordered, 2)
        }


@np.errstate(all="ignore")
def values_of(measurer: Measurer, combination: Combination) -> Floats:
    measurer.values([term.part for term in combination.measured.values()])
    values = [
        measurer.values([term.part])[0][combination.place(term)] if isinstance(term, Measured) else term.value
        for term in combination.terms
    ]
    return _apply(combination, values)


@np.errstate(all="ignore")
def combine(measurer: Measurer, formulas: Sequence[Combination], level: float) -> list[Estimates]:
    parts = [term.part for formula in formulas for term in formula.measured.values()]
    pairs = [pair for formula in formulas for pair, _ in formula.pairs().values()]
    found = dict(zip(parts, measurer.estimates(parts, level, pairs), strict=True))
    return [
        _combined(
            measurer,
            formula,
            [
                found[term.part].at(formula.place(term)) if isinstance(term, Measured) else term
                for term in formula.terms
            ],
            level,
        )
        for formula in formulas
    ]


def _apply(formula: Combination, values: Sequence[Floats]) -> Floats:
    return formula.function([Traced(value) for value in values]).value + np.zeros(len(formula.groups))


def _combined(measurer: Measurer, formula: Combination, terms: list[Estimates], level: float) -> Estimates:
    inputs = [Traced(term.value) for term in terms]
    result = formula.function(inputs)
    if len(inputs) == 1 and result is inputs[0]:
        return terms[0]
    zero = np.zeros(len(formula.groups))
    value, slopes = result.value + zero, result.derivatives(inputs)
    pairs, measured = formula.pairs(), formula.measured
    twinned = [zero > 0 for _ in terms]
    for i, j in pairs:  # a slice compared with itself is one term, not two
        if measured[i].part == measured[j].part:
            same = formula.place(measured[i]) == formula.place(measured[j])
            merged = slopes[i] + slopes[j]
            merged = np.where(np.abs(merged) <= 1e-12 * np.abs(slopes[j]), 0.0, merged)
            slopes[i], slopes[j] = np.where(same, merged, slopes[i]), np.where(same, 0.0, slopes[j])
            twinned[i], twinned[j] = twinned[i] | same, twinned[j] | same
    shrunk, plain = (
        {key: measurer.correlation(pair, shrink)[groups] for key, (pair, groups) in pairs.items()}
        for shrink in (level, None)
    )

    def reach(distances: list[Floats], correlations: dict[tuple[int, int], Floats]) -> Floats:
        steps = [np.where(slope == 0, 0.0, slope * far) for slope, far in zip(slopes, distances, strict=True)]
        square = sum((step**2 for step in steps), zero)
        square = square + sum(2 * steps[i] * steps[j] * r for (i, j), r in correlations.items())
        return np.sqrt(np.maximum(square, 0))

    sides = [(slope > 0, t.value - t.lower, t.upper - t.value) for slope, t in zip(slopes, terms, strict=True)]
    lower = value - reach([np.where(rises, below, above) for rises, below, above in sides], shrunk)
    upper = value + reach([np.where(rises, above, below) for rises, below, above in sides], shrunk)
    if formula.ratio:
        i, j = formula.ratio
        ends = _through_ratio(formula, terms, shrunk.get((i, j), shrunk.get((j, i), zero)))
        lower, upper = (
            np.where(twinned[i], plain_end, end) for plain_end, end in zip((lower, upper), ends, strict=True)
        )
    else:
        idle = [(slope == 0) & ~twin for slope, twin in zip(slopes, twinned, strict=True)]
        lower, upper = _with_idle_terms(formula, terms, idle, lower, upper)
    error = reach([term.standard_error for term in terms], plain)
    freedom = np.fmin.reduce([zero + np.inf, *(term.freedom for term in terms)])
    has_interval = np.isfinite(value) & np.isfinite(lower) & np.isfinite(upper)
    lower, upper = np.minimum(lower, value), np.maximum(upper, value)
    lower, upper, error = (np.where(has_interval, field, np.nan) for field in (lower, upper, error))
    return Estimates(value, lower, upper, error, freedom)


def _with_idle_terms(
    formula: Combination, terms: list[Estimates], idle: list[Mask], lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """A term with no slope here, such as the larger side of `min`, can still matter within its own interval."""
    values = [term.value for term in terms]
    for index, (term, is_idle) in enumerate(zip(terms, idle, strict=True)):
        for end in (term.lower, term.upper) if is_idle.any() else ():
            moved = _apply(formula, [*values[:index], np.where(is_idle, end, term.value), *values[index + 1 :]])
            lower, upper = np.where(moved < lower, moved, lower), np.where(moved > upper, moved, upper)
    return lower, upper


def _through_ratio(formula: Combination, terms: list[Estimates], correlation: Floats) -> tuple[Floats, Floats]:
    """MOVER-R (Donner and Zou, 2012): the quotients q for which the interval of top − q × bottom holds 0."""
    assert formula.ratio is not None
    top, bottom = (terms[index] for index in formula.ratio)
    sign = np.where(bottom.value < 0, -1.0, 1.0)
    x, y = top.value * sign, bottom.value * sign
    x_low, x_high = np.sort([top.lower * sign, top.upper * sign], axis=0)
    y_low, y_high = np.sort([bottom.lower * sign, bottom.upper * sign], axis=0)

    def end(x_end: Floats, y_end: Floats, side: int) -> Floats:
        dx, dy = np.abs(x_end - x), np.abs(y_end - y)
        a, b, c = y * y - dy * dy, x * y - correlation * dx * dy, x * x - dx * dx
        root = side * np.sqrt(np.maximum(b * b - a * c, 0))
        return np.where(b * side > 0, (b + root) / a, np.where(c == 0, 0.0, c / (b - root)))

    quotients = end(x_low, np.where(x_low < 0, y_low, y_high), -1), end(x_high, np.where(x_high < 0, y_high, y_low), 1)
    values = [term.value for term in terms]
    values[formula.ratio[1]] = np.ones(len(x))
    ends = []
    for quotient in quotients:
        values[formula.ratio[0]] = np.where(y_low > 0, quotient, np.nan)  # a divisor that may be 0 bounds nothing
        ends.append(_apply(formula, values))
    return np.minimum(*ends), np.maximum(*ends)
