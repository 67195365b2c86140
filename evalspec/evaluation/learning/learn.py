"""Fits a spec's learners and selects the rows on which all of its models are scored."""

import numpy as np
from msgspec import Struct, structs

from evalspec.arrays import Array
from evalspec.blocks.block import Block
from evalspec.data.new_rows import NewRows, case_rows
from evalspec.data.table import Table
from evalspec.evaluation.learning import findings
from evalspec.evaluation.learning.halves import MOST_HALVED, answers_across, classes_of, halves_of, halvings
from evalspec.evaluation.learning.leaks import leaks
from evalspec.evaluation.learning.learned import Learned
from evalspec.evaluation.learning.learner_run import LearnerRun
from evalspec.evaluation.learning.predict import predict_cases
from evalspec.evaluation.learning.rows import only_block, outputs_of, taken, with_block
from evalspec.evaluation.learning.splits import CROSS_VALIDATION, Split, detail_of, split_for
from evalspec.evaluation.learning.training import choose, cross_validate
from evalspec.evaluation.learning.wording import Wording
from evalspec.language.spec import Learner, Spec
from evalspec.learners.examples import Answers, Settings, Subset
from evalspec.learners.fitting import TREES, decided
from evalspec.learners.tree import FittedTree
from evalspec.metrics.intervals.refitting import variance_factor
from evalspec.record.types import Finding, ModelResults, Prediction, ValidationUsed
from evalspec.runs import starts_of


class _Outcome(Struct, frozen=True):
    answers: Answers
    settings: Settings
    results: ModelResults
    training_score: float | None
    predictions: list[Prediction]
    findings: list[Finding]


def learn(spec: Spec, table: Table) -> Learned:
    validation = spec.validation
    assert validation is not None
    learners = [model for model in spec.models if isinstance(model, Learner)]
    if not learners and validation.kind in (*CROSS_VALIDATION, "training"):
        return Learned(table, ValidationUsed(validation.kind, 0, detail_of(validation)), {}, [], [], [], {})

    block = only_block(table)
    split = split_for(spec, table, block, validation)
    folds = max(len(split.fold_names), 1) if learners else 0
    for learner in learners:  # all are checked before any is fitted
        LearnerRun(spec, table, block, learner).check(split.final, folds * validation.repeats)
    cases = case_rows(spec, table) if spec.cases and learners else None
    is_halved = validation.kind in ("folds", "leave_one_out") and split.final.size <= MOST_HALVED
    halved = halvings(split.final, classes_of(table, block), block.cluster, spec.seed) if is_halved else []
    outcomes, across = {}, {}
    for learner in learners:
        learner_run = LearnerRun(spec, table, block, learner)
        with learner_run.learning():
            outcomes[learner.name] = outcome = _outcome(learner_run, split, cases)
            across[learner.name] = list(answers_across(learner_run.trainer, outcome.settings, halved))

    found = []
    if learners:
        features = dict.fromkeys(feature for learner in learners for feature in table.features[learner.name])
        found += [findings.training_score()] if validation.kind == "training" else []
        found += leaks(table, block, list(features), split) + findings.rare_class(table, block, validation, split)

    factor = 1.0 if split.plan is None or split.fold is None else variance_factor(split.plan.folds_of_copies)
    seeds = range(spec.seed + 1, spec.seed + validation.repeats)
    return Learned(
        table=_scored(spec, table, block, split, {name: outcome.answers for name, outcome in outcomes.items()}),
        later_repeats=[_repeat(structs.replace(spec, seed=seed), table, block, learners) for seed in seeds],
        halves=_halves(spec, table, block, halved, across),
        validation=ValidationUsed(validation.kind, folds, detail_of(validation), validation.repeats, factor),
        models={name: outcome.results for name, outcome in outcomes.items()},
        predictions=[outcome.predictions[case] for case in range(len(spec.cases)) for outcome in outcomes.values()],
        findings=found + [each for outcome in outcomes.values() for each in outcome.findings],
        fold_names=split.fold_names,
        training_scores={
            name: outcome.training_score for name, outcome in outcomes.items() if outcome.training_score is not None
        },
    )


def _scored(spec: Spec, table: Table, block: Block, split: Split, answers: dict[str, Answers]) -> Table:
    """The rows that the split scores, with the learners' answers."""
    scored = taken(block, split.scored)
    outputs = scored.outputs | {
        own.name: outputs_of(spec, own, answers[own.name]) for own in spec.models if isinstance(own, Learner)
    }
    table = with_block(table, structs.replace(scored, outputs=outputs, fold=split.fold))
    return structs.replace(table, rows=structs.replace(table.rows, scored=len(starts_of(split.scored.rows))))


def _halves(
    spec: Spec, table: Table, block: Block, halved: list[Split], across: dict[str, list[Answers]]
) -> list[Table]:
    halves = []
    for turn, split in enumerate(halved):
        scored = only_block(_scored(spec, table, block, split, {name: own[turn] for name, own in across.items()}))
        halves += [with_block(table, half) for half in halves_of(scored, classes_of(table, scored))]
    return halves


def _repeat(spec: Spec, table: Table, block: Block, learners: list[Learner]) -> Table:
    """Cross-validate again, on the folds of this spec's seed."""
    assert spec.validation is not None
    split, answers = split_for(spec, table, block, spec.validation), {}
    for learner in learners:
        learner_run = LearnerRun(spec, table, block, learner)
        with learner_run.learning():
            answers[learner.name] = cross_validate(learner_run, split)
    return _scored(spec, table, block, split, answers)


def _outcome(learner_run: LearnerRun, split: Split, cases: NewRows | None) -> _Outcome:
    learner = learner_run.learner
    choice = choose(learner_run, split.final, record=True)
    settings = choice.settings
    final = None
    if split.fold is None or cases is not None or learner.kind in TREES:
        final = learner_run.trainer.fit(split.final, settings)
    if final is None or split.fold is not None:
        answers = cross_validate(learner_run, split)
    else:
        answers = learner_run.answer(final, settings, split.scored.rows)

    tree = training_score = None
    if isinstance(final, FittedTree):
        own = answers
        if split.plan is not None:
            own = learner_run.answer(final, settings, split.final.rows, probabilities=False)
        training_score = _training_score(learner_run, split.final, own.prediction)
        accuracy = training_score if learner_run.table.classes else None
        verdicts = decided(final.at_nodes(), settings, learner_run.table.positive).prediction
        tree = Wording(learner_run, final.forest, cases).tree(verdicts, accuracy)
    predictions, found = (
        ([], []) if final is None or cases is None else predict_cases(learner_run, final, settings, cases)
    )
    results = ModelResults(
        kind=learner.kind,
        metrics={},
        features=[feature.name for feature in learner_run.features],
        options=learner_run.options(settings),
        threshold=settings.threshold,
        chosen=choice.chosen,
        tuning=choice.tuning,
        tree=tree,
    )
    found = findings.unseen_in_scored_rows(learner_run, answers, split) + found
    return _Outcome(answers, settings, results, training_score, predictions, found)


def _training_score(learner_run: LearnerRun, training: Subset, prediction: Array) -> float | None:
    """Accuracy, or R²."""
    truth, mass = learner_run.examples.target[training.rows], training.mass(learner_run.examples.weight)
    if learner_run.table.classes:
        return float(np.average(prediction == truth, weights=mass))
    spread = np.average(np.square(truth - np.average(truth, weights=mass)), weights=mass)
    return float(1 - np.average(np.square(truth - prediction), weights=mass) / spread) if np.ptp(truth) else None
