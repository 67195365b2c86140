"""Metric expressions, worked out for a model in some slices."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.evaluation import previous, shifts
from evalspec.evaluation.estimates import recorded
from evalspec.evaluation.program import COMPARISONS, Program, Step
from evalspec.evaluation.slicing import Slicing
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import Expression, MetricRef, Number, Operation
from evalspec.messages import translatable
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.combining import Combination, Measured, combine, values_of
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.groups import EVERYONE, Grouping
from evalspec.metrics.intervals import Estimates
from evalspec.record import Estimate

NO_VALUE = translatable("the formula divides by zero, or has no value here")
TOO_LARGE = translatable("the numbers are too large to work with")
NO_FOLD = translatable("no fold holds both classes, and scores of different folds are not comparable")
NO_REFERENCE = translatable("the reference slice has no rows")
BASELINE_LACKS = translatable("the baseline does not give this metric")
NO_EXTREME = translatable("no slice that was checked has a value")


class Context(Struct, frozen=True):
    """What bare names mean."""

    model: str | None
    slices: Slicing
    label: int | None = None  # the class, in `for each class`
    peers: tuple[int, ...] = ()  # all the classes that are checked
    reference: int | None = None  # the group that `reference(…)` means
    yardstick: int | None = None  # the group that `psi` is measured from
    counts_rows: bool = False  # a count that is compared by itself ignores weights, as a guard on sample size should


class _Where(Struct, frozen=True):
    """What a reference inherits from the custom metrics and scopes around it."""

    model: str | None
    label: int | None
    grouping: Grouping
    pinned: int | None = None
    is_previous: bool = False


class Compiled:
    """An expression as a function of its distinct terms."""

    def __init__(self, study: Study, expression: Expression, context: Context, level: float | None = None) -> None:
        self._study, self._context, self._level = study, context, level or study.spec.confidence
        self._size = size = len(context.slices.groups)
        self._program = program = Program()
        self._terms: list[Measured | Estimates] = []
        self._reasons: list[Sequence[str]] = []
        self._opened: dict[tuple[str, str | None, _Where], int] = {}
        result = self._step(expression, _Where(context.model, context.label, context.slices.grouping))
        self.combination = Combination(
            self._terms, lambda terms: program.run(terms, result, size), context.slices.groups, program.sole_ratio()
        )

    def values(self) -> Floats:
        return values_of(self._study.measurer, self.combination)

    def reasons(self, values: Floats) -> list[str]:
        """Why each value is undefined, if it is: the reason of the first undefined term."""
        reasons = [NO_VALUE] * self._size
        if np.isnan(values).any():
            for term, own in reversed(list(zip(self._terms, self._reasons, strict=True))):
                alone = Combination([term], lambda terms: terms[0], self.combination.groups)
                for place in np.flatnonzero(np.isnan(values_of(self._study.measurer, alone))).tolist():
                    reasons[place] = own[place]
        return reasons

    def _step(self, expression: Expression, where: _Where) -> int:
        if isinstance(expression, Number):
            return self._program.add(Step("number", number=expression.value))
        if isinstance(expression, Operation):
            compared = self._context.counts_rows and expression.operator in COMPARISONS
            operands = [
                self._rows_counted(operand, where) if compared else self._step(operand, where)
                for operand in expression.operands
            ]
            return self._program.add(Step(expression.operator, tuple(operands)))
        assert isinstance(expression, MetricRef)
        where = replace(where, model=expression.model or where.model)
        key = expression.name, expression.scope, where
        if key not in self._opened:
            self._opened[key] = self._reference(expression, where)
        return self._opened[key]

    def _reference(self, ref: MetricRef, where: _Where) -> int:
        study, context = self._study, self._context
        if ref.scope == "overall":
            where = replace(where, grouping=EVERYONE, pinned=0)
        elif ref.scope == "previous":
            where = replace(where, is_previous=True)
        elif ref.scope == "reference":
            if context.reference is None:
                return self._undefined(NO_REFERENCE)
            where = replace(where, pinned=context.reference)
        elif ref.scope is not None:
            extreme = self._extreme(ref, where)
            if extreme is None:
                return self._undefined(NO_EXTREME)
            where = extreme
        if where.is_previous:
            return self._term(*previous.lookup(study, ref, where.model, context.slices, where.label, self._level))
        if formula := study.spec.formulas.get(ref.metric):
            return self._step(formula.expression, where)
        if METRICS[ref.metric].compute is None:
            if context.yardstick is None:
                return self._undefined(NO_REFERENCE)
            psi = shifts.psi(study, ref, where.model, where.grouping, context.yardstick)
            return self._given(psi, where)
        return self._measured(ref, where)

    def _measured(self, ref: MetricRef, where: _Where) -> int:
        study, metric = self._study, METRICS[ref.metric]
        part = study.part(ref, where.model, where.grouping, where.label)
        if part.model is not None:
            asked = ref if part.label is None else replace(ref, label=study.table.classes[part.label])
            if reason := supply.supplies(study.spec, study.models[part.model.name], asked):
                is_baseline = part.model.name == study.spec.baseline != self._context.model
                return self._undefined(BASELINE_LACKS if is_baseline else reason)
        by_fold = part.model is not None and part.model.by_fold and metric.needs.get("binary") == "score"
        term = Measured(part, None if self._context.slices.grouping is where.grouping is EVERYONE else where.pinned)
        return self._term(term, [NO_FOLD if by_fold else metric.undefined or TOO_LARGE] * self._size)

    def _extreme(self, ref: MetricRef, where: _Where) -> _Where | None:
        """Where the metric is highest, or lowest, among the checked classes or slices."""
        context, bare = replace(self._context, model=where.model), replace(ref, scope=None)
        if context.peers:
            places = [replace(where, label=label) for label in context.peers]
            values = np.array(
                [Compiled(self._study, bare, replace(context, label=p)).values()[0] for p in context.peers]
            )
        else:
            places = [replace(where, pinned=group) for group in context.slices.groups.tolist()]
            known = [None not in by.values() for by in context.slices.by]
            values = np.where(known, Compiled(self._study, bare, context).values(), np.nan)
        if np.isnan(values).all():
            return None
        return places[int(np.nanargmax(values if ref.scope == "highest" else -values))]

    def _rows_counted(self, operand: Expression, where: _Where) -> int:
        study = self._study
        is_count = isinstance(operand, MetricRef) and operand.metric in ("n", "positives", "negatives")
        if not (isinstance(operand, MetricRef) and is_count and operand.scope is None and study.sample.weighted):
            return self._step(operand, where)
        census, label = study.sample.census(where.grouping), study.part(operand, None, EVERYONE, where.label).label
        rows = census.totals[ROWS]
        if label is not None:
            rows = (
                census.by_class[ROWS, label] if operand.metric == "positives" else rows - census.by_class[ROWS, label]
            )
        return self._given(rows, where)

    def _given(self, per_group: Floats, where: _Where) -> int:
        groups = self._context.slices.groups if where.pinned is None else np.full(self._size, where.pinned)
        return self._term(Estimates.bare(per_group[groups]), [TOO_LARGE] * self._size)

    def _undefined(self, reason: str) -> int:
        return self._term(Estimates.bare(np.full(self._size, np.nan)), [reason] * self._size)

    def _term(self, term: Measured | Estimates, reasons: Sequence[str]) -> int:
        known = [index for index, other in enumerate(self._terms) if isinstance(term, Measured) and other == term]
        if not known:
            self._terms.append(term)
            self._reasons.append(reasons)
        return self._program.add(Step("term", (known[0] if known else len(self._terms) - 1,)))


def measure(study: Study, formulas: Sequence[Compiled], level: float | None = None) -> list[Estimates]:
    """Measure several formulas in shared passes."""
    return combine(study.measurer, [formula.combination for formula in formulas], level or study.spec.confidence)


def estimate(study: Study, formulas: Sequence[Compiled], level: float | None = None) -> list[list[Estimate]]:
    """For each formula, its estimate in each slice."""
    measured = zip(formulas, measure(study, formulas, level), strict=True)
    return [recorded(found, formula.reasons(found.value)) for formula, found in measured]


def tabulate(study: Study, named: Mapping[str, Expression], context: Context) -> list[dict[str, Estimate]]:
    """For each slice, the estimate of each named expression."""
    columns = estimate(study, [Compiled(study, expression, context) for expression in named.values()])
    places = range(len(context.slices.by))
    return [{name: column[place] for name, column in zip(named, columns, strict=True)} for place in places]
