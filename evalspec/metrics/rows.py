"""One block of rows as a metric sees it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats, Mask
from evalspec.blocks.block import Block, Outputs
from evalspec.caching import cached
from evalspec.metrics.groups import Grouping, Groups

T = TypeVar("T")

STRETCH_ROWS = 1 << 16


class Predictor(Struct, frozen=True):
    """How to read one model's outputs."""

    name: str
    threshold: float | None = None  # turns the score into labels, in place of any prediction
    lower_is_positive: bool = False
    is_probability: bool = False
    likeliest: bool = False  # takes labels from the class probabilities, in place of any prediction
    by_fold: bool = False  # scores of different folds are not comparable


class Setting(Struct, frozen=True):
    """What holds for all blocks."""

    classes: int  # 0 in regression
    positive: int | None
    mean_weight: float = 1.0


class View:
    """A block during one pass, keeping whatever several metrics share."""

    def __init__(self, block: Block, setting: Setting, beside: Sequence[Floats] = ()) -> None:
        self.block, self.setting, self.beside = block, setting, beside  # `beside` are further values of each row
        self._kept: dict[Hashable, Any] = {}

    def stretches(self) -> Iterator["View"]:
        """Parts short enough for the processor's cache, unless that would divide clusters."""
        if self.block.rows <= STRETCH_ROWS or self.block.cluster is not None:
            yield self
            return
        for start in range(0, self.block.rows, STRETCH_ROWS):
            rows = slice(start, start + STRETCH_ROWS)
            yield View(self.block.take(rows), self.setting, [values[rows] for values in self.beside])

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = make()
        return cast(T, self._kept[key])

    @cached
    def weight(self) -> Floats | None:
        return None if self.block.weight is None else self.block.weight / self.setting.mean_weight

    @cached
    def mass(self) -> Floats | None:
        """Count times weight; None when that is 1 throughout."""
        if self.weight is None or self.block.count is None:
            return self.block.count if self.weight is None else self.weight
        return self.block.count * self.weight

    def codes(self, grouping: Grouping) -> Codes:
        return self.keep((grouping, "codes"), lambda: grouping.codes(self.block))

    def groups(self, grouping: Grouping) -> Groups:
        if grouping.size == 1:
            return self.keep("everyone", lambda: Groups.single(self.block.rows))
        return self.keep(grouping, lambda: Groups.of(self.codes(grouping), grouping.size))

    def arranged_mass(self, grouping: Grouping) -> Floats | None:
        mass = self.mass
        return None if mass is None else self.keep((grouping, "mass"), lambda: self.groups(grouping).arrange(mass))

    def rows(self, model: Predictor | None, label: int | None = None) -> "Rows":
        return self.keep((model, label), lambda: Rows(self.block, self.setting, model, label))


class Rows:
    """The truth beside one model's answers. With a `label`, that class against the rest."""

    def __init__(self, block: Block, setting: Setting, model: Predictor | None, label: int | None) -> None:
        self._block, self._setting, self._model = block, setting, model
        self.label = setting.positive if label is None else label

    @property
    def _outputs(self) -> Outputs:
        assert self._model is not None
        return self._block.outputs[self._model.name]

    @property
    def is_numeric(self) -> bool:
        return self._setting.classes == 0

    @property
    def true_number(self) -> Floats:
        return cast(Floats, self._block.truth)

    @property
    def predicted_number(self) -> Floats:
        return cast(Floats, self._outputs.prediction)

    @cached
    def error(self) -> Floats:
        return self.predicted_number - self.true_number

    @cached
    def true_class(self) -> Codes:
        """All 0 where there is no such thing, so that rows can still be counted."""
        if self._block.truth is None or self.is_numeric:
            return np.zeros(self._block.rows, np.int8)
        return cast(Codes, self._block.truth)

    @cached
    def event(self) -> Mask:
        return cast(Mask, self.true_class == self.label)

    @cached
    def invalid(self) -> Mask:
        """The answers that are no class."""
        if self._outputs.prediction is None:
            return np.zeros(self._block.rows, bool)
        return np.asarray(self._outputs.prediction == self._setting.classes)

    @cached
    def predicted_class(self) -> Codes:
        """Without a model, the truth. In multiclass, the code after the last class is a stray answer."""
        model, positive = self._model, self._setting.positive
        if model is None:
            return self.true_class
        if model.threshold is not None:
            score = self.stated_score
            selected = score <= model.threshold if model.lower_is_positive else score >= model.threshold
            return (selected if positive == 1 else ~selected).view(np.int8)
        if self._outputs.prediction is None or model.likeliest:
            return cast(Codes, self.probabilities.argmax(axis=1))
        prediction = cast(Codes, self._outputs.prediction)
        if positive is None or not self.invalid.any():
            return prediction
        wrong = 1 - positive if self._block.truth is None else 1 - self.true_class
        return np.where(self.invalid, wrong, prediction)

    @property
    def probabilities(self) -> Floats:
        return cast(Floats, self._outputs.probabilities)

    @property
    def stated_score(self) -> Floats:
        """A binary model's score or probability, as its column has it."""
        return cast(Floats, self._outputs.score)

    @property
    def rank(self) -> Floats:
        """In the order of `score`, but keeping apart the tiny probabilities that 1 − p would merge."""
        is_complement = self._model and self._model.is_probability and self._setting.positive not in (None, self.label)
        return -self.stated_score if is_complement else self.score

    @cached
    def score(self) -> Floats:
        """Higher means more likely the label; for a model that gives probabilities, the label's."""
        assert self._model is not None
        score = self._outputs.score
        if score is None:
            return np.ascontiguousarray(self.probabilities[:, self.label])
        is_positive = self.label == self._setting.positive
        if self._model.is_probability:
            return score if is_positive else 1 - score
        return score if is_positive != self._model.lower_is_positive else -score

    @cached
    def claim(self) -> tuple[Floats, Mask]:
        """A stated probability and whether it came true: the label's, else the likeliest class's."""
        if self.label is not None:
            return self.score, self.event
        return self.probabilities.max(axis=1), self.probabilities.argmax(axis=1) == self.true_class

    @cached
    def probability_of_truth(self) -> Floats:
        if self.label is None:
            return self.probabilities[np.arange(self._block.rows), self.true_class]
        return np.abs(~self.event - self.score)
