"""How many rows a metric rests on."""

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.fit import Part
from evalspec.metrics.order import OrderFormula
from evalspec.metrics.psi_fit import Psi
from evalspec.metrics.sample import Sample
from evalspec.metrics.tally import TallyFormula


def rows_behind(sample: Sample, part: Part) -> Floats:
    """In each group: a count's own rows, a rate's denominator, the smaller side of a ranking, or else all the rows."""
    compute, census = part.metric.compute, sample.census(part.grouping)
    rows: Floats = census.totals[ROWS]
    if isinstance(compute, Psi):
        return np.minimum(rows, rows[compute.references])
    if isinstance(compute, TallyFormula) and compute.is_count:
        counted = compute.of_rows(sample, part)
        return np.where(counted > 0, counted, rows)
    if isinstance(compute, TallyFormula) and (part.label is not None or sample.setting.positive is not None):
        return replace(compute, formula=compute.behind).of_rows(sample, part)
    if isinstance(compute, OrderFormula) and part.label is not None:
        own = census.by_class[ROWS, part.label]
        return np.asarray(np.minimum(own, rows - own))
    return np.minimum(rows, 1) if part.metric.of_one_row else rows
