"""Variances and covariances from each row's influence values, summed within clusters first."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from evalspec.arrays import Floats, Mask
from evalspec.metrics.fit import Fit, Part
from evalspec.metrics.groups import Grouping, Groups, totals_by
from evalspec.metrics.passes import Source, run, together
from evalspec.metrics.rows import View
from evalspec.metrics.sample import Sample


class Pair(Struct, frozen=True):
    """Two parts, group by group; or each group of the first against one pinned group of the second."""

    first: Part
    second: Part
    pinned: int | None = None


class Units:
    """What is independent in a block: its rows, or the part of each cluster that lies in each group."""

    def __init__(self, view: View, grouping: Grouping) -> None:
        # Not the view itself, which keeps this object: such a cycle would hold every block until garbage is collected.
        self._weight, self._mass, self._cluster = view.weight, view.mass, view.block.cluster
        self.copies: Floats | None = None
        if self._cluster is None:
            self.groups = view.groups(grouping)
            self.copies = None if view.block.count is None else self.groups.arrange(view.block.count)
            return
        clusters = int(self._cluster.max()) + 1
        keys = view.codes(grouping).astype(np.intp) * clusters + self._cluster
        if grouping.size * clusters <= 4 * len(keys):
            filled = np.bincount(keys) > 0
            present, self._unit = np.flatnonzero(filled), (np.cumsum(filled) - 1).take(keys)
        else:
            present, self._unit = np.unique(keys, return_inverse=True)
        group, self._whole = np.divmod(present, clusters)
        self.groups = Groups(grouping.size, *np.unique(group, return_counts=True))

    def of(self, influence: Floats | Mask) -> Floats:
        if self._cluster is None:
            values, weight = influence.astype(np.float64, copy=False), self._weight
            return self.groups.arrange(values if weight is None else values * weight)
        return totals_by(self._unit, self._weighed(influence))

    def of_whole_clusters(self, influence: Floats) -> Floats:
        if self._cluster is None:
            return self.of(influence)
        return totals_by(self._cluster, self._weighed(influence)).take(self._whole)

    def _weighed(self, influence: Floats | Mask) -> Floats | Mask:
        return influence if self._mass is None else influence * self._mass


def _units(view: View, grouping: Grouping) -> Units:
    return view.keep((grouping, Units), lambda: Units(view, grouping))


def clusters_with(sample: Sample, grouping: Grouping, fit: Fit | None = None) -> Floats:
    """The clusters in each group; given a fit, only those that hold rows behind it."""
    behind = None if fit is None else fit.behind_rows

    def in_block(view: View) -> Floats:
        units = _units(view, grouping)
        return units.groups.total(units.of(np.ones(view.block.rows) if behind is None else behind(view)) > 0)

    return run(sample.add(in_block))


def from_rows(
    sample: Sample, fits: dict[Part, Fit], singles: Sequence[Part], pairs: Sequence[Pair]
) -> tuple[list[Floats], list[Floats]]:
    """In one pass: each single's sums of squares and fourth powers, and each pair's sum of products."""
    paired = {part for pair in pairs for part in (pair.first, pair.second)}
    functions, kept = {}, {}
    for part, fit in fits.items():
        assert fit.influence is not None
        influence = fit.influence()
        if callable(influence):
            functions[part] = influence
        else:
            kept[part] = influence
    places, setting = {part: place for place, part in enumerate(kept)}, sample.setting

    def on_rows(view: View, part: Part) -> Floats:
        if part in places:
            return view.beside[places[part]]
        return view.keep(part, lambda: functions[part](view)) if part in paired else functions[part](view)

    def on_units(view: View, part: Part) -> Floats:
        def summed() -> Floats:
            return _units(view, part.grouping).of(on_rows(view, part))

        return view.keep((part, Units), summed) if part in paired else summed()

    def moments(view: View, part: Part) -> Floats:
        units = _units(view, part.grouping)
        return units.groups.moments(on_units(view, part), units.copies)

    def products(view: View, pair: Pair) -> Floats:
        units = _units(view, pair.first.grouping)
        if pair.pinned is None:
            second = on_units(view, pair.second)
        else:
            inside = view.codes(pair.second.grouping) == pair.pinned
            second = units.of_whole_clusters(np.where(inside, on_rows(view, pair.second), 0.0))
        product = on_units(view, pair.first) * second
        return units.groups.total(product if units.copies is None else product * units.copies)

    questions = [partial(moments, part=part) for part in singles] + [partial(products, pair=pair) for pair in pairs]
    source = Source(
        lambda block, *beside: View(block, setting, beside), sample.blocks, *kept.values(), stretches=View.stretches
    )
    totals = run(together(map(source.add, questions)))
    return totals[: len(singles)], totals[len(singles) :]
