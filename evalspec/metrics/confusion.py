"""Rows collapsed to the cells of a confusion matrix, in every group."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.metrics.groups import Grouping, totals_by
from evalspec.metrics.rows import Predictor, View

# A cell keeps the sums of these powers of its rows' weights.
ROWS, MASS, SQUARES, FOURTHS = range(4)
POWERS = (0, 1, 2, 4)

Cells = tuple[Codes, list[Floats]]  # distinct keys, and the sums of each power (of just one, without weights)


def cells_of(view: View, model: Predictor | None, grouping: Grouping, width: int) -> Cells:
    rows, extent = view.rows(model), grouping.size * width * width
    narrow = np.min_scalar_type(-extent - 1)
    keys = rows.true_class.astype(narrow) * width + rows.predicted_class.astype(narrow, copy=False)
    if grouping.size > 1:
        keys += view.codes(grouping).astype(narrow, copy=False) * (width * width)
    count, weight = view.block.count, view.weight
    if weight is None:
        return collapse(keys, [count], extent)
    return collapse(keys, [weight**power * (1.0 if count is None else count) for power in POWERS], extent)


def collapse(keys: Codes, amounts: list[Floats | None] | list[Floats], extent: int) -> Cells:
    """Sum each of the amounts by key. Keys are below `extent`."""
    if extent > 4 * len(keys):
        distinct, keys = np.unique(keys, return_inverse=True)
    else:
        distinct = np.arange(extent)
    sums = [totals_by(keys, amount, len(distinct)) for amount in amounts]
    filled = np.flatnonzero(sums[0])
    return distinct[filled].astype(np.intp), [power[filled] for power in sums]


class Confusion:
    """The filled cells. `sums[power]` has an entry for each."""

    def __init__(self, groups: int, width: int, keys: Codes, sums: Floats) -> None:
        self.groups, self.width, self.sums = groups, width, sums
        self.group, self.truth, self.prediction = np.unravel_index(keys, (groups, width, width))

    @classmethod
    def merged(cls, blocks: list[Cells], groups: int, width: int) -> "Confusion":
        powers = [np.concatenate(power) for power in zip(*(sums for _, sums in blocks), strict=True)]
        keys, sums = collapse(np.concatenate([keys for keys, _ in blocks]), powers, groups * width * width)
        return cls(groups, width, keys, np.broadcast_to(sums, (len(POWERS), len(keys))))

    @cached_property
    def margins(self) -> Floats:
        """By power, kind, class and group: right answers, wrong ones by their truth, and by their prediction."""
        right = self.truth == self.prediction
        kinds = [(self.truth, right), (self.truth, ~right), (self.prediction, ~right)]
        places = [(label[chosen] * self.groups + self.group[chosen], chosen) for label, chosen in kinds]
        extent = self.width * self.groups
        margins = [[np.bincount(place, sums[chosen], extent) for place, chosen in places] for sums in self.sums]
        return np.array(margins, np.float64).reshape(len(POWERS), len(kinds), self.width, self.groups)

    @cached_property
    def by_class(self) -> Floats:
        """By power, true class and group."""
        return self.margins[:, 0] + self.margins[:, 1]

    @cached_property
    def totals(self) -> Floats:
        """By power and group."""
        return np.asarray(self.by_class.sum(axis=1))

    def against_rest(self, label: int) -> "Confusion":
        """Two classes, of which the second is `label`."""
        tp, fn, fp = self.margins[:, :, label].swapaxes(0, 1)
        tn = np.maximum(self.totals - tp - fn - fp, 0)
        tn *= tn[ROWS] > 0
        sums = np.stack([tn, fp, fn, tp], axis=2).reshape(len(POWERS), -1)
        keys = np.flatnonzero(sums[ROWS])
        two = Confusion(self.groups, 2, keys, sums[:, keys])
        two.margins = np.array([[tn, tp], [fp, fn], [fn, fp]]).transpose(2, 0, 1, 3)
        return two

    def total(self, per_cell: Floats) -> Floats:
        return totals_by(self.group, per_cell, self.groups)


def effective_rows(sums: Floats) -> Floats:
    """Kish's size of weighted rows, from their sums by power: the rows themselves when weights are equal."""
    return np.where(sums[ROWS] > 0, sums[MASS] * (sums[MASS] / sums[SQUARES]), 0.0)
