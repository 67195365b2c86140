"""Every class against the rest at once, in clusters, at a cost that does not grow with the number of classes.

A row is a true negative for all classes but its true and its predicted one. So a class is worked out cluster by
cluster only where it occurs, and all its other clusters are taken together.
"""

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics.engine.groups import Grouping, totals_by
from evalspec.metrics.engine.passes import Job
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor, View
from evalspec.metrics.intervals.variance import units_of
from evalspec.runs import number_keys

_TN, _FP, _FN, _TP = range(4)


def cluster_moments(sample: ScoredSample, model: Predictor | None, grouping: Grouping, by_cell: Floats) -> Job[Floats]:
    """By class and group: how many clusters have a sum other than 0, and the sums' second to fourth powers.

    `by_cell` is what a unit of weight adds in each of the four cells of every class and group.
    """
    by_cell = by_cell.reshape(-1, 4)

    def in_block(view: View) -> Floats:
        found = view.keep((model, grouping, _Occurrences), lambda: _Occurrences(view, model, grouping))
        sums = np.einsum("ij,ij->i", by_cell[found.place], found.cells)
        return found.total(_powers(sums)) + _powers(by_cell[:, _TN]) * found.elsewhere

    return sample.add(in_block)


class _Occurrences:
    """Each class in each cluster that has it, in truth or in prediction."""

    def __init__(self, view: View, model: Predictor | None, grouping: Grouping) -> None:
        rows, units, classes = view.rows(model), units_of(view, grouping), view.setting.classes
        right = rows.true_class == rows.predicted_class
        mistaken = np.flatnonzero(~right & (rows.predicted_class < classes))
        row = np.concatenate([np.arange(len(right)), mistaken])
        label = np.concatenate([rows.true_class, rows.predicted_class[mistaken]])
        cell = np.concatenate([np.where(right, _TP, _FN), np.full(len(mistaken), _FP)])
        keys, occurrence = number_keys(units.unit[row] * classes + label, len(right) * classes)
        unit, label = np.divmod(keys, classes)

        self._places = classes * grouping.size
        self.place = label * grouping.size + np.repeat(units.groups.ids, units.groups.lengths)[unit]
        mass = None if view.mass is None else view.mass[row]
        self.cells = totals_by(occurrence * 4 + cell, mass, 4 * len(keys)).reshape(-1, 4)
        whole = totals_by(units.unit, view.mass)
        has_others = np.bincount(occurrence) < np.bincount(units.unit)[unit]
        self.cells[:, _TN] = np.where(has_others, whole[unit] - self.cells.sum(axis=1), 0)

        powers = _powers(whole)
        others = np.tile([units.groups.total(power) for power in powers], classes) - self.total(powers[:, unit])
        self.elsewhere = np.where(others[0] > 0, others.clip(0), 0)  # of the weights of the clusters that lack it

    def total(self, values: Floats) -> Floats:
        return np.array([totals_by(self.place, own, self._places) for own in values])


def _powers(values: Floats) -> Floats:
    squares = values * values
    return np.array([values != 0, squares, squares * values, squares * squares])
