"""One learner of a spec, with the rows that it may learn from."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from msgspec import structs

from evalspec.arrays import Codes
from evalspec.blocks.block import Block
from evalspec.data.table import Table
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.evaluation.learning.rows import HasFeatures, columns_of, target_of
from evalspec.language.spec import Learner, Spec
from evalspec.learners.examples import (
    Answers,
    Examples,
    Fitted,
    NotConverged,
    Settings,
    Subset,
    TooManyFractions,
    is_missing,
)
from evalspec.learners.fitting import Trainer, decided

INNER_FOLDS = 5
MOST_FOLDS = 10_000
MOST_KERNEL_WORK = 10**11  # fits × (training rows)², about an hour

SHOWN_OPTIONS = {
    "id3": ("criterion", "max_depth", "min_leaf", "min_gain"),
    "c45": ("pruning", "max_depth", "min_leaf"),
    "knn": ("neighbors",),
    "svm": ("kernel", "cost", "gamma"),
    "majority": (),
}


class LearnerRun:
    def __init__(self, spec: Spec, table: Table, block: Block, learner: Learner) -> None:
        self.spec, self.table, self.block, self.learner = spec, table, block, learner
        self.features = table.features.get(learner.name, ())
        columns = columns_of(block, self.features)
        self.examples = Examples(columns, target_of(block), len(table.classes), block.weight, table.positive)
        self.trainer = Trainer(self.examples)
        self.trials = [dict(zip(learner.tries, values, strict=True)) for values in product(*learner.tries.values())]
        self.candidates = [_settings(learner, trial) for trial in self.trials]

    def answer(
        self,
        model: Fitted,
        settings: Settings,
        rows: Codes,
        new: HasFeatures | None = None,
        *,
        probabilities: bool = True,
    ) -> Answers:
        columns = self.examples.columns if new is None else columns_of(new, self.features)
        return decided(model.answer(columns, rows, probabilities=probabilities), settings, self.table.positive)

    def options(self, settings: Settings) -> dict[str, float | str]:
        """Those in force, defaults included."""
        values = {name: getattr(settings, name) for name in SHOWN_OPTIONS[settings.kind]}
        if settings.kind == "c45" and settings.pruning is None:
            values["pruning"] = "none"
        if settings.kind == "id3" and not self.table.classes:
            values["criterion"] = "variance"
        return {name: value for name, value in values.items() if value is not None}

    def refusal(self, message: str, hint: str = "") -> DataError:
        return DataError(Diagnostic(f'model "{self.learner.name}" {message}', self.learner.at, hint))

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Put a learner's refusal in the spec's words."""
        try:
            yield
        except TooManyFractions as error:
            name = self.features[error.feature].name
            message = f'cannot be learned: the rows that lack "{name}" would be shared among too many branches'
            hint = "set `max_depth` or a larger `min_leaf`, or leave that feature out"
            raise self.refusal(message, hint) from None
        except NotConverged:
            hint = "set a smaller `cost`; a large `count` acts as a large cost"
            raise self.refusal("cannot be learned: its solver did not converge", hint) from None

    def check(self, training: Subset, folds: int) -> None:
        """Refuse, before any work, what cannot be learned from or would take hours. `folds` are of all repeats."""
        if folds > MOST_FOLDS:
            message = f"would be fitted {folds:,} times, and the limit is {MOST_FOLDS:,} folds"
            raise self.refusal(message, "write `validate folds 10`")
        if self.learner.kind == "majority":
            return
        if all(is_missing(column)[training.rows].all() for column in self.examples.columns):
            hint = "a feature is a column that has values, has no other role, and does not name rows"
            raise self.refusal("has no usable feature", hint)
        target = self.examples.target[training.rows]
        if self.table.classes and np.ptp(target) == 0:
            message = f'has nothing to learn: every training row is of the class "{self.table.classes[target[0]]}"'
            raise self.refusal(message, "a learner needs rows of two classes or more")
        if self.learner.kind == "svm" and self.candidates[0].kernel != "linear":
            self._check_kernel_work(len(training.rows), folds)

    def _check_kernel_work(self, rows: int, folds: int) -> None:
        fits = max(folds, 1) * (1 if len(self.candidates) == 1 else INNER_FOLDS * len(self.candidates))
        if fits * rows**2 > MOST_KERNEL_WORK:
            most = int((MOST_KERNEL_WORK / fits) ** 0.5)
            times = "once" if fits == 1 else f"{fits:,} times"
            message = f"could run for hours: a kernel SVM fitted {times} takes at most {most:,} rows, not {rows:,}"
            raise self.refusal(
                message, "write `kernel linear`, use fewer folds or repeats, or keep fewer rows with `where`"
            )


def _settings(learner: Learner, trial: dict[str, float]) -> Settings:
    options: dict[str, Any] = {**learner.options, **trial}
    for name in options.keys() & {"max_depth", "min_leaf", "neighbors"}:
        options[name] = int(options[name])
    if options.get("pruning") == "none":
        options["pruning"] = None
    return structs.replace(Settings(kind=learner.kind, min_leaf=2 if learner.kind == "c45" else 1), **options)
