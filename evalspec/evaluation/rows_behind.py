"""How many rows each measured number rests on, so that `report { min_rows N }` can withhold it."""

import numpy as np

from evalspec.arrays import Mask
from evalspec.evaluation.study import Study
from evalspec.metrics.combining import Combination, Measured
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.groups import Grouping
from evalspec.metrics.rows_behind import rows_behind


def too_few(study: Study, formula: Combination, grouping: Grouping) -> Mask:
    """For each slice, whether any term of a formula rests on fewer rows than `min_rows`."""
    least, few = study.spec.report.min_rows or 1, np.zeros(len(formula.groups), bool)
    for term in formula.terms if least > 1 else ():
        if isinstance(term, Measured):
            few |= rows_behind(study.sample, term.part)[formula.place(term)] < least
        else:  # given from elsewhere, as by a previous record
            few |= study.sample.census(grouping).totals[ROWS][formula.groups] < least
    return few
