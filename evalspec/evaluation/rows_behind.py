"""How many rows each measured number rests on, so that `report { min_rows N }` can withhold it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats, Mask
from evalspec.evaluation.study import Study
from evalspec.evaluation.withholding import WITHHELD
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.combining import Combination, Measured
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.order import OrderFormula
from evalspec.metrics.psi_fit import Psi
from evalspec.metrics.tally import TallyFormula
from evalspec.record import Estimate

_OF_ONE_ROW = {"max_error"}


def rows_behind(study: Study, part: Part) -> Floats:
    """In each group: a count's own rows, a rate's denominator, the smaller side of a ranking, or else all the rows."""
    compute, census = METRICS[part.metric].compute, study.sample.census(part.grouping)
    rows: Floats = census.totals[ROWS]
    if isinstance(part.compute, Psi):
        return np.minimum(rows, rows[part.compute.references])
    if isinstance(compute, TallyFormula) and compute.is_count:
        counted = compute.of_rows(study.sample, part)
        return np.where(counted > 0, counted, rows)
    if isinstance(compute, TallyFormula) and (part.label is not None or study.table.positive is not None):
        return replace(compute, formula=compute.behind).of_rows(study.sample, part)
    if isinstance(compute, OrderFormula) and part.label is not None:
        own = census.by_class[ROWS, part.label]
        return np.asarray(np.minimum(own, rows - own))
    return np.minimum(rows, 1) if part.metric in _OF_ONE_ROW else rows


def too_few(study: Study, formula: Combination, grouping: Grouping) -> Mask:
    """For each slice, whether any term of a formula rests on fewer rows than `min_rows`."""
    least, few = study.spec.report.min_rows or 1, np.zeros(len(formula.groups), bool)
    for term in formula.terms if least > 1 else ():
        if isinstance(term, Measured):
            few |= rows_behind(study, term.part)[formula.place(term)] < least
        else:  # given from elsewhere, as by a previous record
            few |= study.sample.census(grouping).totals[ROWS][formula.groups] < least
    return few


def withheld_where(few: Mask, estimates: Sequence[Estimate]) -> list[Estimate]:
    """An undefined estimate keeps its reason, which may be why a rule failed."""
    each = zip(few.tolist(), estimates, strict=True)
    return [WITHHELD if is_few and estimate.value is not None else estimate for is_few, estimate in each]
