"""Cross-validates a learner. Under `try`, its options are chosen by cross-validation inside the training rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import compress

import numpy as np
from msgspec import Struct, structs

from evalspec.arrays import Codes
from evalspec.blocks.block import Block
from evalspec.evaluation.evaluator import Evaluator
from evalspec.evaluation.expressions.formulas import Compiled
from evalspec.evaluation.learning.learner_run import INNER_FOLDS, LearnerRun
from evalspec.evaluation.learning.rows import Pool, strata_of, taken, target_of, with_block
from evalspec.evaluation.learning.splits import Split, crossed, pooled
from evalspec.language.expressions import references
from evalspec.language.spec import Learner, MetricRef, Spec
from evalspec.language.supply import headline, needs, supplies
from evalspec.learners.examples import Answers, Settings, Subset
from evalspec.learners.fitting import TrainingFold
from evalspec.learners.folds import Dealer
from evalspec.progress import stage
from evalspec.record.estimates import number
from evalspec.record.types import Trial, Tuning

TIE = 1e-12

Scores = list[float | None]


class Choice(Struct, frozen=True):
    settings: Settings
    chosen: dict[str, float] = {}
    tuning: Tuning | None = None


def choose(run: LearnerRun, training: Subset, *, record: bool) -> Choice:
    """The settings of the final model."""
    if not run.learner.tries:
        return Choice(run.candidates[0])
    tuner = _Tuner(run)
    with stage(f"Choosing options for {run.learner.name}", INNER_FOLDS) as advance:
        ((best, scores),) = tuner.choices([training], advance)
        return Choice(run.candidates[best], run.trials[best], tuner.record(training, scores) if record else None)


def cross_validate(run: LearnerRun, split: Split) -> Answers:
    """Each scored row's answer, from the model that did not see it."""
    folds = split.places()
    choices = [0] * len(folds)
    if len(run.candidates) > 1:
        with stage(f"Choosing options for {run.learner.name} in each fold", INNER_FOLDS * len(folds)) as advance:
            trainings = (split.fold_at(places).training for places in folds)
            choices = [best for best, _ in _Tuner(run).choices(trainings, advance)]

    pool = Pool(len(split.scored.rows))
    with stage(f"Validating {run.learner.name}", len(folds)) as advance:
        for candidate in sorted(set(choices)):
            its_folds = list(compress(folds, (choice == candidate for choice in choices)))
            answered = run.validate([run.candidates[candidate]], map(split.fold_at, its_folds))
            for places, (answers,) in zip(its_folds, answered, strict=True):
                pool.add(places, answers)
                advance()
    return pool.answers()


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


class _Tuner:
    def __init__(self, run: LearnerRun) -> None:
        self.run, spec = run, run.spec
        usable = [ref for ref in headline(spec) if _judges(spec, run.learner, ref)]
        if not usable:
            raise run.refusal("has a `try`, but no listed metric to choose by", "list one that scores this model alone")
        self.ref = usable[0]
        self.better = None if self.ref.metric in spec.formulas else spec.task.metrics[self.ref.metric].better
        parts = references(self.ref, spec.formulas)
        self.needs_scores = any(needs(spec, part) in ("score", "probability") for part in parts)
        self._answered = partial(run.validate, run.candidates, scores=self.needs_scores)
        self.bare = structs.replace(run.block, outputs={}, labels={}, numbers={})

    def choices(self, trainings: Iterable[Subset], advance: Callable[[], None]) -> Iterator[tuple[int, Scores]]:
        """For each set of training rows: the best candidate, and the held-out score of every one."""
        for split, answered in pooled(self._answered, map(self._inner_split, trainings), advance):
            block = self._block(split.scored, split.fold)
            scores = [self._score(block, answers) for answers in answered]
            yield self._best(scores, block), scores

    def record(self, training: Subset, held_out: Scores) -> Tuning:
        block, (own,) = self._block(training, None), self._answered([TrainingFold(training, training.rows)])
        on_training = (self._score(block, answers) for answers in own)
        return Tuning(self.ref.name, list(map(Trial, self.run.trials, on_training, held_out)))

    def _inner_split(self, training: Subset) -> Split:
        run = self.run
        dealer = Dealer(training, strata_of(run.spec, run.block), run.block.cluster, run.spec.seed)
        if dealer.units < 2:
            unit = "row" if dealer.cluster is None else "cluster"
            raise run.refusal(f"cannot `try` anything with only one {unit} to learn from", "give the option one value")
        return crossed(dealer.folds(INNER_FOLDS))

    def _block(self, subset: Subset, fold: Codes | None) -> Block:
        return structs.replace(taken(self.bare, subset), fold=fold)

    def _score(self, block: Block, answers: Answers) -> float | None:
        run, name = self.run, self.run.learner.name
        table = with_block(run.table, structs.replace(block, outputs={name: run.outputs(answers)}))
        evaluator = Evaluator(run.spec, table)
        return number(Compiled(evaluator, self.ref, evaluator.overall(name)).values()[0])

    def _best(self, scores: Scores, block: Block) -> int:
        """A metric with no direction is better the nearer it is to its value for perfect answers."""
        if all(score is None for score in scores):
            message = f"cannot choose by {self.ref.name}, which is undefined on the inner folds for every value tried"
            raise self.run.refusal(message, "list another metric first")
        values = np.array(scores, dtype=np.float64)
        if self.better is not None:
            merit = values if self.better == "higher" else -values
        elif (ideal := self._score(block, self._perfect(block))) is not None:
            merit = -np.abs(values - ideal)
        else:
            message = f"cannot choose by {self.ref.name}: there is no telling whether higher or lower is better"
            raise self.run.refusal(message, "list another metric first")
        best = np.nanmax(merit)
        return int((merit >= best - TIE * abs(best)).argmax())

    def _perfect(self, block: Block) -> Answers:
        truth, classes = target_of(block), np.arange(self.run.examples.classes)
        return Answers(truth, np.equal.outer(truth, classes).astype(np.float64) if self.needs_scores else None)
