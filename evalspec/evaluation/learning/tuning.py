"""`try`: chooses among a learner's candidates by cross-validation inside its training rows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import tee

import numpy as np
from msgspec import structs

from evalspec.arrays import Codes
from evalspec.blocks.block import Block
from evalspec.evaluation.learning import scoring
from evalspec.evaluation.learning.learner_run import INNER_FOLDS, LearnerRun
from evalspec.evaluation.learning.rows import Pool, outputs_of, taken, target_of, with_block
from evalspec.evaluation.learning.splits import Split, crossed, dealer_for
from evalspec.language.expressions import references
from evalspec.language.spec import Learner, MetricRef, Spec
from evalspec.language.supply import headline, needs, supplies
from evalspec.learners.examples import Answers, Subset
from evalspec.learners.fitting import TrainingFold
from evalspec.record.types import Trial, Tuning

TIE = 1e-12

Scores = list[float | None]


def _judges(spec: Spec, learner: Learner, ref: MetricRef) -> bool:
    """Whether a metric depends on this learner's answers, and on no other model, slice or run."""
    parts = references(ref, spec.formulas)
    return any(needs(spec, part) != "nothing" for part in parts) and all(
        supplies(spec, learner, part) is None
        and part.model in (None, learner.name)
        and part.scope is None
        and part.metric != "psi"
        for part in parts
    )


class Tuner:
    def __init__(self, learner_run: LearnerRun) -> None:
        self.learner_run = learner_run
        spec = learner_run.spec
        usable = [ref for ref in headline(spec) if _judges(spec, learner_run.learner, ref)]
        if not usable:
            raise learner_run.refusal(
                "has a `try`, but no listed metric to choose by", "list one that scores this model alone"
            )
        self.ref = usable[0]
        self.better = None if self.ref.metric in spec.formulas else spec.task.metrics[self.ref.metric].better
        parts = references(self.ref, spec.formulas)
        self.needs_probabilities = any(needs(spec, part) in ("score", "probability") for part in parts)
        self.bare = structs.replace(learner_run.block, outputs={}, labels={}, numbers={})

    def choices(self, trainings: Iterable[Subset], advance: Callable[[], None]) -> Iterator[tuple[int, Scores]]:
        """For each set of training rows: the best candidate, and the held-out score of every one."""
        learner_run = self.learner_run
        splits, ahead = tee(map(self._inner_split, trainings))
        answered = self._answered(split.fold_at(places) for split in ahead for places in split.places())
        for split in splits:
            pools = [Pool(len(split.scored.rows)) for _ in learner_run.candidates]
            for places in split.places():
                for pool, answers in zip(pools, next(answered), strict=True):
                    pool.add(places, answers)
                advance()
            block = self._block(split.scored, split.fold)
            scores = [self._score(block, pool.answers()) for pool in pools]
            yield self._best(scores, block), scores

    def record(self, training: Subset, held_out: Scores) -> Tuning:
        learner_run, block = self.learner_run, self._block(training, None)
        (own,) = self._answered([TrainingFold(training, training.rows)])
        trials = [
            Trial(options, self._score(block, answers), score)
            for options, answers, score in zip(learner_run.trials, own, held_out, strict=True)
        ]
        return Tuning(self.ref.name, trials)

    def _inner_split(self, training: Subset) -> Split:
        learner_run = self.learner_run
        dealer = dealer_for(learner_run.spec, learner_run.table, learner_run.block, training)
        if dealer.units < 2:
            unit = "row" if dealer.cluster is None else "cluster"
            raise learner_run.refusal(
                f"cannot `try` anything with only one {unit} to learn from", "give the option one value"
            )
        return crossed(dealer.folds(INNER_FOLDS))

    def _answered(self, folds: Iterable[TrainingFold]) -> Iterator[list[Answers]]:
        return self.learner_run.trainer.validate(
            folds, self.learner_run.candidates, probabilities=self.needs_probabilities
        )

    def _block(self, sample: Subset, fold: Codes | None) -> Block:
        return structs.replace(taken(self.bare, sample), fold=fold)

    def _score(self, block: Block, answers: Answers) -> float | None:
        name = self.learner_run.learner.name
        table = with_block(
            self.learner_run.table,
            structs.replace(
                block, outputs={name: outputs_of(self.learner_run.spec, self.learner_run.learner, answers)}
            ),
        )
        return scoring.score(self.learner_run.spec, table, name, self.ref)

    def _best(self, scores: Scores, block: Block) -> int:
        """A metric with no direction is better the nearer it is to its value for perfect answers."""
        if all(score is None for score in scores):
            message = f"cannot choose by {self.ref.name}, which is undefined on the inner folds for every value tried"
            raise self.learner_run.refusal(message, "list another metric first")
        values = np.array(scores, dtype=np.float64)
        if self.better is not None:
            merit = values if self.better == "higher" else -values
        elif (ideal := self._score(block, self._perfect(block))) is not None:
            merit = -np.abs(values - ideal)
        else:
            message = f"cannot choose by {self.ref.name}: there is no telling whether higher or lower is better"
            raise self.learner_run.refusal(message, "list another metric first")
        best = np.nanmax(merit)
        return int((merit >= best - TIE * abs(best)).argmax())

    def _perfect(self, block: Block) -> Answers:
        table, truth = self.learner_run.table, target_of(block)
        if table.positive is not None:
            return Answers(truth, score=(truth == table.positive).astype(np.float64))
        if table.classes and self.needs_probabilities:
            return Answers(truth, probabilities=np.equal.outer(truth, np.arange(len(table.classes))).astype(np.float64))
        return Answers(truth)
