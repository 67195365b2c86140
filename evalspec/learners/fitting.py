"""Fits any learner, alone or to many folds under several settings, sharing what work can be shared."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from itertools import chain, islice
from typing import TypeVar

import numpy as np
from msgspec import Struct, structs

from evalspec.arrays import Codes
from evalspec.learners.coding import Coded
from evalspec.learners.examples import TIE, Answers, Examples, Fitted, Sample, Settings, TooManyFractions
from evalspec.learners.forest import Forest
from evalspec.learners.grower import grow
from evalspec.learners.majority import fit_majority
from evalspec.learners.parallel import in_parallel, threads
from evalspec.learners.tree import Tree

T = TypeVar("T")

TREES = ("id3", "c45")
BATCH_ROWS = 125_000  # small trees are grown as one forest, of up to about this many rows of ten features
LARGE_ROWS = 250_000  # with more, to spare memory, the threads share one fold instead of taking one each


class Fold(Struct, frozen=True):
    training: Sample
    scored: Codes  # rows of the examples


class Trainer:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples

    def fit(self, sample: Sample, settings: Settings) -> Fitted:
        """One model; a tree keeps its working."""
        with self._ready_for(settings.kind):
            if settings.kind in TREES:
                return self._trees([sample], [settings], working=True)[0][0]
            return self._other(sample, settings)

    def validate(
        self, folds: Iterable[Fold], candidates: Sequence[Settings], *, probabilities: bool = True
    ) -> Iterator[list[Answers]]:
        """For each fold in turn, each candidate's answers. The candidates are of one kind."""
        kind, examples = candidates[0].kind, self.examples
        fitted = [structs.replace(settings, threshold=None) for settings in candidates]
        distinct = list(dict.fromkeys(fitted))
        rows = len(examples.target) * max(len(examples.columns), 10) // 10
        batches = _in_lists(folds, max(1, BATCH_ROWS // rows) if kind in TREES else 1)
        # The number of threads decides which batches run together, and never what is in one.
        for wave in _in_lists(batches, threads() if rows <= LARGE_ROWS else 1):
            with self._ready_for(kind):
                answered = in_parallel(partial(self._answers, distinct, probabilities), wave, self._work(kind))
            for answers in chain.from_iterable(answered):
                yield [
                    decided(answers[distinct.index(as_fitted)], settings, examples.positive)
                    for as_fitted, settings in zip(fitted, candidates, strict=True)
                ]

    def _work(self, kind: str) -> int:
        """Roughly, the array cells that one batch goes through."""
        rows = len(self.examples.target)
        return BATCH_ROWS * 10 if kind in TREES else rows if kind == "majority" else rows**2

    def _ready_for(self, kind: str) -> AbstractContextManager[object]:
        if kind not in ("knn", "svm"):
            return nullcontext()
        from evalspec.learners.preparing import steady

        return steady()

    def _answers(self, candidates: list[Settings], probabilities: bool, batch: list[Fold]) -> list[list[Answers]]:
        """Folds × candidates."""
        columns, kind = self.examples.columns, candidates[0].kind
        if kind == "knn":
            from evalspec.learners.neighbors import Neighbors

            wanted = [settings.neighbors for settings in candidates]
            return [
                Neighbors(self.examples, fold.training, max(wanted), self._points).answers(
                    columns, fold.scored, wanted, probabilities
                )
                for fold in batch
            ]
        models: Sequence[Sequence[Fitted]]
        if kind in TREES:
            try:
                models = self._trees([fold.training for fold in batch], candidates, working=False)
            except TooManyFractions:  # the limit is for one tree
                if len(batch) == 1:
                    raise
                return [self._answers(candidates, probabilities, [fold])[0] for fold in batch]
        else:
            (fold,) = batch
            models = [in_parallel(partial(self._other, fold.training), candidates, self._work(kind))]
        return [
            [model.answer(columns, fold.scored, probabilities=probabilities) for model in its_models]
            for fold, its_models in zip(batch, models, strict=True)
        ]

    def _trees(self, samples: Sequence[Sample], candidates: Sequence[Settings], working: bool) -> list[list[Tree]]:
        """Samples × candidates. Those that differ only in depth or pruning come from one growing."""
        depths = [settings.max_depth for settings in candidates]
        deepest = None if None in depths else max(depth or 0 for depth in depths)
        grown: dict[Settings, Forest] = {}
        forests = []
        for settings in candidates:
            growth = structs.replace(settings, max_depth=deepest, pruning=None)
            if growth not in grown:
                grown[growth] = grow(self._coded, samples, growth, working=working)
            forests.append(self._finished(grown[growth].cut_at(settings.max_depth), samples, settings))
        classes, positive = self.examples.classes, self.examples.positive
        return [[Tree(forest, root, classes, positive) for forest in forests] for root in range(len(samples))]

    def _finished(self, forest: Forest, samples: Sequence[Sample], settings: Settings) -> Forest:
        if settings.kind != "c45":
            return forest
        from evalspec.learners.pruning import collapse, prune

        forest = collapse(forest)
        return forest if settings.pruning is None else prune(self._coded, samples, forest, settings.pruning)

    def _other(self, sample: Sample, settings: Settings) -> Fitted:
        if settings.kind == "knn":
            from evalspec.learners.neighbors import Neighbors

            return Neighbors(self.examples, sample, settings.neighbors, self._points)
        if settings.kind == "svm":
            from evalspec.learners.svm import fit_machine

            return fit_machine(self.examples, sample, settings)
        return fit_majority(self.examples, sample)

    @cached_property
    def _coded(self) -> Coded:
        return Coded(self.examples)

    @cached_property
    def _points(self) -> Codes:
        from evalspec.learners.neighbors import points_of

        return points_of(self.examples)


def _in_lists(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while some := list(islice(items, size)):
        yield some


def decided(answers: Answers, settings: Settings, positive: int | None) -> Answers:
    """Apply the threshold, if there is one. `majority` then gives up its score."""
    if settings.threshold is not None and answers.score is not None and positive is not None:
        reached = answers.score >= settings.threshold - TIE / 1000  # a share such as 3/10 may be a rounding short
        answers = structs.replace(answers, prediction=np.where(reached, positive, 1 - positive))
    return structs.replace(answers, score=None) if settings.kind == "majority" else answers
