"""Metrics that are a formula over the diagonal and margins of a confusion matrix."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats, Mask
from evalspec.metrics.confusion import FOURTHS, MASS, ROWS, SQUARES, Confusion, effective_rows
from evalspec.metrics.fit import Fit, Part
from evalspec.metrics.passes import Job, done
from evalspec.metrics.rows import View
from evalspec.metrics.sample import Sample
from evalspec.metrics.traced import Traced


class Tally:
    """Weights by class and group. `tp`, `fp`, `fn` and `tn` are for two classes, the second being positive."""

    def __init__(self, hits: Floats, missed: Floats, mistaken: Floats, argument: float | None = None) -> None:
        self.hits = Traced(hits)  # of the class, and called so
        self.missed = Traced(missed)  # of the class, and called something else
        self.mistaken = Traced(mistaken)  # called the class, and something else
        self.argument = argument or 0.0

    @classmethod
    def of_two(cls, tp: Floats, fp: Floats, fn: Floats, tn: Floats, argument: float | None = None) -> "Tally":
        missed = np.array([fp, fn])
        return cls(np.array([tn, tp]), missed, missed[::-1], argument)

    @cached_property
    def actual(self) -> Traced:
        return self.hits + self.missed

    @cached_property
    def predicted(self) -> Traced:
        return self.hits + self.mistaken

    @cached_property
    def total(self) -> Traced:
        return self.actual.over_classes()

    @property
    def tp(self) -> Traced:
        return self.hits[1]

    @property
    def tn(self) -> Traced:
        return self.hits[0]

    @property
    def fn(self) -> Traced:
        return self.missed[1]

    @property
    def fp(self) -> Traced:
        return self.missed[0]

    def slopes(self, result: Traced) -> list[Floats]:
        return result.derivatives([self.hits, self.missed, self.mistaken])


def _per_cell(slopes: list[Floats]) -> Callable[[Codes, Codes, Codes], Floats]:
    """The derivative by the weight of the cells at these groups, truths and predictions."""
    hit, missed, mistaken = slopes
    return lambda group, truth, prediction: np.where(
        truth == prediction, hit[truth, group], missed[truth, group] + mistaken[prediction, group]
    )


def smallest_class(tally: Tally) -> Traced:
    sizes = tally.actual.value
    smallest = np.where(sizes > 0, sizes, np.inf).argmin(axis=0)
    chosen: Mask = np.arange(len(sizes))[:, None] == smallest
    return (tally.actual * chosen).over_classes()


class TallyFormula(Struct, frozen=True):
    """`behind` sums the rows that a perfect value rests on."""

    formula: Callable[[Tally], Traced]
    behind: Callable[[Tally], Traced] = smallest_class
    is_count: bool = False
    is_proportion: bool = False

    def of_rows(self, sample: Sample, part: Part) -> Floats:
        """The value with weights ignored."""
        hits, missed, mistaken = _confusion(sample, part).margins[ROWS]
        with np.errstate(all="ignore"):
            return self.formula(Tally(hits, missed, mistaken, part.argument)).value

    def __call__(self, sample: Sample, part: Part) -> Job[Fit]:
        model, grouping, label = part.model, part.grouping, part.label
        confusion = _confusion(sample, part)
        tally = Tally(*confusion.margins[MASS], argument=part.argument)  # type: ignore[misc]
        result = self.formula(tally)
        slopes = tally.slopes(result)
        influence, is_behind = _per_cell(slopes), _per_cell(tally.slopes(self.behind(tally)))
        cells, width = (confusion.group, confusion.truth, confusion.prediction), confusion.width

        def on_rows(per_cell: Callable[[Codes, Codes, Codes], Floats], view: View) -> Floats:
            rows = view.rows(model)
            truth, prediction, group = rows.true_class, rows.predicted_class, view.codes(grouping)
            if label is not None:
                truth, prediction = (truth == label).view(np.int8), (prediction == label).view(np.int8)
            shape = grouping.size, width, width
            if np.prod(shape) > len(group):
                return per_cell(group, truth, prediction)
            return per_cell(*np.indices(shape)).take((group.astype(np.intp) * width + truth) * width + prediction)

        squares = influence(*cells) ** 2
        powers = [squares * confusion.sums[SQUARES], squares**2 * confusion.sums[FOURTHS]]
        moments = np.array([confusion.total(power) for power in powers])
        behind = np.array([confusion.total(sums) for sums in is_behind(*cells) * confusion.sums])
        return done(
            Fit(
                value=result.value,
                influence=lambda: lambda view: on_rows(influence, view),
                moments=lambda: done(moments),
                behind=effective_rows(behind),
                behind_rows=lambda view: on_rows(is_behind, view) > 0,
                unseen=None if self.is_proportion else _unseen(tally, slopes, confusion),
                bounds=(0.0, tally.total.value) if self.is_count else None,
            )
        )


def _confusion(sample: Sample, part: Part) -> Confusion:
    confusion = sample.census(part.grouping) if part.model is None else sample.confusion(part.model, part.grouping)
    return confusion if part.label is None else confusion.against_rest(part.label)


def _unseen(tally: Tally, slopes: list[Floats], confusion: Confusion) -> Callable[[Floats], tuple[Floats, Floats]]:
    """A class that is all right, or all wrong, shows no variance, however few its rows. So let Wilson's share of
    them change sides, in the class where that matters most."""
    hit, missed, mistaken = slopes
    present = tally.actual.value > 0
    miss = missed + ((mistaken * present).sum(axis=0) - mistaken) / np.maximum(present.sum(axis=0) - 1, 1)
    sides = np.select([~present, tally.hits.value == 0, tally.missed.value == 0], [0, hit - miss, miss - hit], 0)
    swings, rows = sides * tally.actual.value, effective_rows(confusion.by_class)

    def moves(critical: Floats) -> tuple[Floats, Floats]:
        moved = swings * critical**2 / (rows + critical**2)
        return -moved.min(axis=0, initial=0), moved.max(axis=0, initial=0)

    return moves


def proportion(some: Callable[[Tally], Traced], among: Callable[[Tally], Traced]) -> TallyFormula:
    return TallyFormula(lambda tally: some(tally) / among(tally), among, is_proportion=True)


def count_of(some: Callable[[Tally], Traced]) -> TallyFormula:
    """A count is its group's fixed size times a proportion."""

    def formula(tally: Tally) -> Traced:
        counted = some(tally)
        return counted - counted.value * (tally.total / tally.total.value - 1)

    return TallyFormula(formula, lambda tally: tally.total, is_count=True, is_proportion=True)
