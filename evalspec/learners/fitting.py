"""Fits any learner to many samples under several settings, sharing what work can be shared."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from msgspec import structs

from evalspec.arrays import Codes
from evalspec.blocks.threads import default_threads
from evalspec.learners.coding import Coded
from evalspec.learners.examples import TIE, Answers, Examples, Fitted, Sample, Settings, TooManyFractions
from evalspec.learners.forest import Forest
from evalspec.learners.grower import grow
from evalspec.learners.majority import fit_majority
from evalspec.learners.tree import Tree

TREES = ("id3", "c45")
BATCH_ROWS = 500_000  # trees on fewer rows are grown side by side, up to about this many in all


class Trainer:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples

    def fit(self, sample: Sample, settings: Settings) -> Fitted:
        """One model; a tree keeps its working."""
        if settings.kind in TREES:
            return self._trees([sample], [settings], working=True)[0][0]
        return self._others([(sample, settings)])[0]

    def fit_each(self, samples: Iterable[Sample], candidates: Sequence[Settings]) -> Iterator[list[Fitted]]:
        """For each sample in turn, a model for each candidate. The candidates are of one kind."""
        samples = iter(samples)
        if candidates[0].kind not in TREES:
            distinct = list(dict.fromkeys(map(_as_fitted, candidates)))
            while batch := list(islice(samples, default_threads())):
                fitted = self._others([(sample, settings) for sample in batch for settings in distinct])
                for start in range(0, len(fitted), len(distinct)):
                    yield [fitted[start + distinct.index(_as_fitted(settings))] for settings in candidates]
            return
        cells = len(self.examples.target) * max(len(self.examples.columns), 10) // 10
        while batch := list(islice(samples, max(1, BATCH_ROWS // cells))):
            try:
                yield from self._trees(batch, candidates, working=False)
            except TooManyFractions:  # the limit is for one tree
                if len(batch) == 1:
                    raise
                for sample in batch:
                    yield from self._trees([sample], candidates, working=False)

    def _trees(self, samples: Sequence[Sample], candidates: Sequence[Settings], working: bool) -> list[list[Fitted]]:
        """Candidates that differ only in depth, pruning or threshold come from one growing."""
        depths = [settings.max_depth for settings in candidates]
        deepest = None if None in depths else max(depth or 0 for depth in depths)
        grown: dict[Settings, Forest] = {}
        finished: dict[Settings, Forest] = {}
        for settings in dict.fromkeys(map(_as_fitted, candidates)):
            growth = structs.replace(settings, max_depth=deepest, pruning=None)
            if growth not in grown:
                grown[growth] = grow(self._coded, samples, growth, working=working)
            finished[settings] = self._finished(grown[growth].cut_at(settings.max_depth), samples, settings)
        classes, positive = self.examples.classes, self.examples.positive
        return [
            [Tree(finished[_as_fitted(settings)], root, classes, positive) for settings in candidates]
            for root in range(len(samples))
        ]

    def _finished(self, forest: Forest, samples: Sequence[Sample], settings: Settings) -> Forest:
        if settings.kind != "c45":
            return forest
        from evalspec.learners.pruning import collapse, prune

        forest = collapse(forest)
        return forest if settings.pruning is None else prune(self._coded, samples, forest, settings.pruning)

    def _others(self, jobs: Sequence[tuple[Sample, Settings]]) -> list[Fitted]:
        kind = jobs[0][1].kind
        if kind == "knn":
            from evalspec.learners.neighbors import Neighbors

            return [Neighbors(self.examples, sample, settings.neighbors, self._points) for sample, settings in jobs]
        if kind == "svm":
            from evalspec.learners.svm import fit_machines

            return fit_machines(self.examples, jobs)
        return [fit_majority(self.examples, sample) for sample, _ in jobs]

    @cached_property
    def _coded(self) -> Coded:
        return Coded(self.examples)

    @cached_property
    def _points(self) -> Codes:
        from evalspec.learners.neighbors import points_of

        return points_of(self.examples)


def _as_fitted(settings: Settings) -> Settings:
    return structs.replace(settings, threshold=None)


def decided(answers: Answers, settings: Settings, positive: int | None) -> Answers:
    """Apply the threshold, if there is one. `majority` then gives up its score."""
    if settings.threshold is not None and answers.score is not None and positive is not None:
        reached = answers.score >= settings.threshold - TIE / 1000  # a share such as 3/10 may be a rounding short
        answers = structs.replace(answers, prediction=np.where(reached, positive, 1 - positive))
    return structs.replace(answers, score=None) if settings.kind == "majority" else answers
