"""How often a cross-validated learner's 95% interval lies wholly above, or below, the true value, in simulation.

The product's own code deals the folds, fits the learners and measures; each sample is one group of a large table.
There are two true values. The final model's is that of the model that learned from the whole sample, as `predict` would
use it, on new rows. The learner's is the mean of those over all samples.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.timing import markdown_table
from evalspec.blocks.block import Block
from evalspec.blocks.memory import MemoryEngine
from evalspec.evaluation.learning.halves import HALVINGS, halves_of, halvings
from evalspec.evaluation.learning.rows import Pool
from evalspec.evaluation.learning.splits import crossed, pooled
from evalspec.learners import examples
from evalspec.learners.fitting import Trainer
from evalspec.learners.folds import Dealer
from evalspec.learners.preparing import steady
from evalspec.metrics.engine.groups import Grouping
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor, Setting
from evalspec.metrics.fit import Estimand
from evalspec.metrics.intervals.mover import Combination, Measured, combine, values_of
from evalspec.metrics.intervals.refitting import RefitMeasurer, alike, variance_factor
from evalspec.metrics.measurer import Measurer
from evalspec.tasks.catalogue import TASKS
from evalspec.tasks.task import Task

FEATURES = 4
NEW_ROWS = 4000
LEARNERS = ("learner", "majority")


class Scenario(NamedTuple):
    learner: str
    population: Literal["noise", "signal"] = "noise"
    rows: int = 100
    folds: int = 10  # as many as rows is leave-one-out
    repeats: int = 1
    is_regression: bool = False
    samples: int = 500

    @property
    def task(self) -> Task:
        return TASKS["regression" if self.is_regression else "binary"]


class Simulated(NamedTuple):
    repeats: list[Block]  # the held-out answers
    new_rows: Block  # the answers of the models that learned from a whole sample
    halves: list[Block]  # each answered by the models that learned from the other half


def simulate(scenario: Scenario, seed: int) -> Simulated:
    """The learner and `majority`, beside a fixed rule."""
    random, rows, samples = np.random.default_rng(seed), scenario.rows, scenario.samples
    classes = 0 if scenario.is_regression else 2
    (x, old), (new_x, new) = (drawn(scenario, samples, size, random) for size in (rows, NEW_ROWS))
    folds = np.empty((scenario.repeats + HALVINGS, old.rows), np.intp)
    held_out = [{name: Pool(old.rows) for name in LEARNERS} for _ in folds]
    afresh = {name: Pool(new.rows) for name in LEARNERS}
    for sample in range(samples):
        own, its_new = (np.arange(size) + sample * size for size in (rows, NEW_ROWS))
        truth, everything = old.truth["target"][own], examples.Subset(np.arange(rows))
        trainer = Trainer(examples.Examples(list(x[:, own]), truth, classes))
        labels = truth if classes else None
        dealers = (Dealer(everything, labels, None, repeat) for repeat in range(scenario.repeats))
        splits = [crossed(dealer.folds(scenario.folds)) for dealer in dealers] + halvings(everything, labels, None, 0)
        folds[:, own] = [split.fold for split in splits]
        for name, kind in zip(LEARNERS, (scenario.learner, "majority"), strict=True):
            settings = examples.Settings(kind=kind, min_leaf=2 if kind == "c45" else 1)
            with steady():  # threads that answer may otherwise spoil the warning filters
                afresh[name].add(its_new, trainer.fit(everything, settings).answer(list(new_x), its_new))
            across = pooled(partial(trainer.validate, candidates=[settings]), splits)
            for pools, (_, (answers,)) in zip(held_out, across, strict=True):
                pools[name].add(own, answers)
    scored = [replace(answered(old, pools), fold=fold) for pools, fold in zip(held_out, folds, strict=True)]
    strata = 2 * old.labels["sample"] + (old.truth["target"] if classes else 0)
    halves = [half for block in scored[scenario.repeats :] for half in halves_of(block, strata)]
    return Simulated(scored[: scenario.repeats], answered(new, afresh), halves)


def drawn(scenario: Scenario, samples: int, rows: int, random: np.random.Generator) -> tuple[np.ndarray, Block]:
    """Features, and the rows that have them. With signal, the best possible accuracy is 0.84."""
    x = random.normal(size=(FEATURES, samples * rows))
    level = random.normal(size=samples * rows) + (1.5 * x[0] + x[1] if scenario.population == "signal" else 0)
    truth = level if scenario.is_regression else (level > 0).astype(np.int8)
    fixed = {"prediction": 1.5 * x[0] if scenario.is_regression else (x[0] > 0).astype(np.int8)}
    labels = {"sample": np.repeat(np.arange(samples), rows), "half": (x[2] > 0).astype(np.int8)}
    return x, Block(rows=len(truth), truth={"target": truth}, outputs={"fixed": fixed}, labels=labels)


def answered(block: Block, pools: dict[str, Pool]) -> Block:
    outputs = {}
    for name, pool in pools.items():
        answers = pool.answers()
        score = answers.margin if answers.shares is None else answers.shares[:, 1].copy()
        outputs[name] = {"prediction": answers.prediction} | ({} if score is None else {"score": score})
    return replace(block, outputs=block.outputs | outputs)


def formulas(scenario: Scenario, samples: int, *, refitted: bool) -> Iterator[tuple[str, Combination]]:
    whole = Grouping(samples, lambda block: block.labels["sample"])
    halves = Grouping(2 * samples, lambda block: 2 * block.labels["sample"] + block.labels["half"])
    groups = np.arange(samples)

    def term(name: str, model: str = "learner", grouping: Grouping = whole) -> Measured:
        predictor = Predictor(model, by_fold=refitted and model in LEARNERS)
        metric = scenario.task.metrics[name]
        return Measured(Estimand(metric, predictor, grouping, 1 if metric.one_class else None))

    first, *others = ("rmse", "mae", "r2") if scenario.is_regression else ("accuracy", "recall", "f1", "mcc")
    others += ["roc_auc"] * (not scenario.is_regression and scenario.folds < scenario.rows)
    for name in (first, *others):
        yield name, Combination([term(name)], itemgetter(0), groups)
    yield f"{first} in a slice", Combination([term(first, grouping=halves)], itemgetter(0), 2 * groups)
    for other in ("fixed", "majority"):
        yield f"{first} - {other}", Combination(alike([term(first), term(first, other)]), lambda t: t[0] - t[1], groups)
    second = others[0]
    yield f"{second} - fixed", Combination(alike([term(second), term(second, "fixed")]), lambda t: t[0] - t[1], groups)
    for name in (first, second):
        yield f"majority's {name}", Combination([term(name, "majority")], itemgetter(0), groups)


class Rates(NamedTuple):
    """Percentages of the intervals: wholly above a truth and wholly below it, and not given."""

    learner: tuple[float, float]
    final_model: tuple[float, float]
    no_interval: float
    width: float  # the mean


def false_passes(scenario: Scenario, simulated: Simulated, *, halved: bool = True) -> dict[str, Rates]:
    """Unless `halved`, the intervals have Nadeau and Bengio's factor alone."""
    classes, positive = (0, None) if scenario.is_regression else (2, 1)

    def sample_of(block: Block, halves: Sequence[Block] = ()) -> ScoredSample:
        first, *others = (MemoryEngine().blocks([own]) for own in (block, *halves))
        return ScoredSample(first, Setting(scenario.task.rows, classes, positive), halves=others)

    repeats = [Measurer(sample_of(block), variance_factor(scenario.folds)) for block in simulated.repeats]
    measurer = RefitMeasurer(sample_of(simulated.repeats[0], simulated.halves if halved else ()), repeats)
    samples, new_rows, rates = scenario.samples, Measurer(sample_of(simulated.new_rows)), {}
    truths = {name: values_of(new_rows, formula) for name, formula in formulas(scenario, samples, refitted=False)}
    for name, formula in formulas(scenario, samples, refitted=True):
        [found] = combine(measurer, [formula], 0.95)
        learner, final_model = (
            (100 * np.mean(found.lower > truth), 100 * np.mean(found.upper < truth))
            for truth in (np.nanmean(truths[name]), truths[name])
        )
        widths = found.upper - found.lower
        rates[name] = Rates(learner, final_model, 100 * np.mean(np.isnan(widths)), np.nanmean(widths))
    return rates


SCENARIOS = [
    *(Scenario(learner) for learner in ("knn", "c45", "id3", "svm")),
    Scenario("c45", "signal"),
    Scenario("c45", "signal", folds=2),
    Scenario("id3", "signal", is_regression=True, samples=300),
    Scenario("knn", "signal", samples=300),
    Scenario("c45", repeats=5, samples=200),
    Scenario("c45", folds=100, samples=300),
    Scenario("c45", rows=1000, samples=200),
]


def title(scenario: Scenario) -> str:
    folds = "leave one out" if scenario.folds == scenario.rows else f"{scenario.folds} folds"
    repeats = f" × {scenario.repeats}" * (scenario.repeats > 1)
    size, task = f", {scenario.rows:,} rows" * (scenario.rows != 100), "regression, " * scenario.is_regression
    return f"`{scenario.learner}`, {task}{scenario.population}, {folds}{repeats}{size}"


def rows_of(scenario: Scenario) -> list[list[str]]:
    """One for each truth. Beside the rates, how often there is no interval, and how much the halves widen it."""
    simulated = simulate(scenario, seed=2)  # not one on which the method was chosen
    plain, widened = (false_passes(scenario, simulated, halved=halved) for halved in (False, True))
    main, rows = list(widened)[:3], []
    for truth in ("learner", "final_model"):
        rates = {name: getattr(own, truth) for name, own in widened.items()}
        worst = max(list(rates)[3:], key=lambda name: max(rates[name]))
        cells = ["{:.1f} / {:.1f}".format(*rates[name]) for name in (*main, worst)]
        rows.append([truth.replace("_", " "), *cells[:-1], f"{cells[-1]} ({worst})"])
    lacking = ", ".join(f"{own.no_interval:.1f} ({name})" for name, own in widened.items() if own.no_interval) or "0"
    growth = ", ".join(f"{widened[name].width / plain[name].width:.2f}" for name in main)
    return [[title(scenario), str(scenario.samples), *rows[0], lacking, growth], ["", "", *rows[1], "", ""]]


def table() -> str:
    """Percent above / below each truth."""
    metrics = ["Accuracy or RMSE", "Recall or MAE", "F1 or R²", "Worst other"]
    header = ["Learner", "Samples", "Truth", *metrics, "No interval", "Widened by halves"]
    return markdown_table(header, [row for scenario in SCENARIOS for row in rows_of(scenario)])


if __name__ == "__main__":
    print(table())
