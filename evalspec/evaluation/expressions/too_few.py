"""How many rows each measured number rests on, so that `report { min_rows N }` can withhold it."""

import numpy as np

from evalspec.arrays import Mask
from evalspec.evaluation.evaluator import Evaluator
from evalspec.metrics.engine.confusion_cells import ROWS
from evalspec.metrics.engine.groups import Grouping
from evalspec.metrics.intervals.mover import Combination, Measured
from evalspec.metrics.rows_behind import rows_behind


def too_few(evaluator: Evaluator, formula: Combination, grouping: Grouping) -> Mask:
    """For each slice, whether any term of a formula rests on fewer rows than `min_rows`."""
    least, few = evaluator.spec.report.min_rows or 1, np.zeros(len(formula.groups), bool)
    for term in formula.terms if least > 1 else ():
        if isinstance(term, Measured):
            few |= rows_behind(evaluator.sample, term.part)[formula.place(term)] < least
        else:  # given from elsewhere, as by a previous record
            few |= evaluator.sample.census(grouping).totals[ROWS][formula.groups] < least
    return few
