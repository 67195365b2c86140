"""One model's metrics in slices: plain, against a reference group, and across periods."""

import numpy as np
from msgspec.structs import replace

from evalspec.evaluation.bins import recorded_bins
from evalspec.evaluation.formulas import Compiled, Context, tabulate
from evalspec.evaluation.references import columns_of, reference_group, reference_slice, yardsticks
from evalspec.evaluation.rows_behind import too_few
from evalspec.evaluation.slicing import Slicing
from evalspec.evaluation.study import Study, builtin
from evalspec.language.spec import Expression, Fairness, MetricRef, Operation, Stability
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.groups import EVERYONE
from evalspec.record.estimates import SMALL, amount, number
from evalspec.record.types import Fold, GroupGap, Shift, Slice

_MOST_FOLDS = 100  # beyond this, as under leave-one-out, a fold's own value says little


def sliced(study: Study, model: str, columns: list[str], named: dict[str, Expression]) -> list[Slice]:
    slicing = study.slicing(columns)
    comparisons: list[Fairness | Stability] = [*study.spec.fairness, *study.spec.stability]
    references = {type(own): reference_slice(study, own, model) for own in comparisons if columns_of(own) == columns}
    context = Context(
        model,
        slicing,
        reference={model: reference_group(study, columns, next(iter(references.values()), None))},
        yardsticks=yardsticks(study, columns, references.get(Stability)),
    )
    return [
        Slice(by, amount(rows), metrics, rows < SMALL)
        for by, rows, metrics in zip(slicing.by, slicing.rows.tolist(), tabulate(study, named, context), strict=True)
    ]


def fairness_metrics(study: Study, model: str) -> list[MetricRef]:
    sets = ([builtin(name) for name in names if study.gives(model, name)] for names in study.spec.task.fairness)
    return next(filter(None, sets), [])


def group_gaps(study: Study, model: str, fairness: Fairness) -> list[GroupGap]:
    columns, reference = columns_of(fairness), reference_slice(study, fairness, model)
    if reference is None:
        return []
    slicing, refs = study.slicing(columns), fairness_metrics(study, model)
    context = Context(model, slicing, reference={model: reference_group(study, columns, reference)})

    def against_reference(operator: str) -> dict[str, Expression]:
        return {ref.name: Operation(operator, (ref, replace(ref, scope="reference")), ref.at) for ref in refs}

    tables: list[dict[str, Expression]] = [
        {ref.name: ref for ref in refs},
        against_reference("/"),
        against_reference("-"),
    ]
    measured = zip(
        slicing.by, slicing.rows.tolist(), *(tabulate(study, table, context) for table in tables), strict=True
    )
    return [
        GroupGap(by, reference, amount(rows), metrics, ratios, gaps, rows < SMALL)
        for by, rows, metrics, ratios, gaps in measured
    ]


def shift_metrics(stability: Stability) -> list[MetricRef]:
    return [builtin("psi"), *(MetricRef(f"psi({c.name})", "psi", c.at, column=c) for c in stability.columns)]


def shifts(study: Study, model: str, stability: Stability) -> list[Shift]:
    columns, reference = columns_of(stability), reference_slice(study, stability, model)
    if reference is None:
        return []
    slicing = study.slicing(columns)
    context = Context(model, slicing, yardsticks=yardsticks(study, columns, reference))
    refs = {ref.name: ref for ref in shift_metrics(stability)}
    measured = tabulate(study, refs, context)
    bins = {name: recorded_bins(study, ref, context, [own[name] for own in measured]) for name, ref in refs.items()}
    return [
        Shift(by, reference, amount(rows), psi, {name: own[group] for name, own in bins.items() if group in own})
        for by, group, rows, psi in zip(
            slicing.by, slicing.groups.tolist(), slicing.rows.tolist(), measured, strict=True
        )
    ]


def by_fold(study: Study, model: str, names: list[str], named: dict[str, Expression]) -> list[Fold]:
    if not study.sample.folded or len(names) > _MOST_FOLDS or len(names) == study.sample.length:
        return []
    grouping, _ = study.sample.within_folds(EVERYONE)
    rows = study.sample.census(grouping).totals[ROWS]
    context = Context(model, Slicing(grouping, np.arange(grouping.size), [{}] * grouping.size, rows))
    formulas = {name: Compiled(study, expression, context) for name, expression in named.items()}
    values = {
        name: np.where(too_few(study, formula.combination, grouping), np.nan, formula.values())
        for name, formula in formulas.items()
    }
    return [
        Fold(name, amount(rows[fold]), {metric: number(found[fold]) for metric, found in values.items()})
        for fold, name in enumerate(names)
    ]
