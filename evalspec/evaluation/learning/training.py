"""Fits one learner: once for each fold, and once more for the model that is shown."""

from itertools import compress

from msgspec import Struct

from evalspec.evaluation.learning.learner_run import INNER_FOLDS, LearnerRun
from evalspec.evaluation.learning.rows import Pool
from evalspec.evaluation.learning.splits import Split
from evalspec.learners.examples import Answers, Settings, Subset
from evalspec.progress import stage
from evalspec.record.types import Tuning


class Choice(Struct, frozen=True):
    settings: Settings
    chosen: dict[str, float] = {}
    tuning: Tuning | None = None


def choose(learner_run: LearnerRun, training: Subset, *, record: bool) -> Choice:
    """The settings of the final model."""
    if not learner_run.learner.tries:
        return Choice(learner_run.candidates[0])
    from evalspec.evaluation.learning.tuning import Tuner

    tuner = Tuner(learner_run)
    with stage(f"Choosing options for {learner_run.learner.name}", INNER_FOLDS) as advance:
        ((best, scores),) = tuner.choices([training], advance)
        return Choice(
            learner_run.candidates[best], learner_run.trials[best], tuner.record(training, scores) if record else None
        )


def cross_validate(learner_run: LearnerRun, split: Split) -> Answers:
    """Each scored row's answer, from the model that did not see it."""
    folds = split.places()
    choices = [0] * len(folds)
    if len(learner_run.candidates) > 1:
        from evalspec.evaluation.learning.tuning import Tuner

        with stage(
            f"Choosing options for {learner_run.learner.name} in each fold", INNER_FOLDS * len(folds)
        ) as advance:
            trainings = (split.fold_at(places).training for places in folds)
            choices = [best for best, _ in Tuner(learner_run).choices(trainings, advance)]

    pool = Pool(len(split.scored.rows))
    with stage(f"Validating {learner_run.learner.name}", len(folds)) as advance:
        for candidate in sorted(set(choices)):
            its_folds = list(compress(folds, (choice == candidate for choice in choices)))
            answered = learner_run.trainer.validate(map(split.fold_at, its_folds), [learner_run.candidates[candidate]])
            for places, (answers,) in zip(its_folds, answered, strict=True):
                pool.add(places, answers)
                advance()
    return pool.answers()
