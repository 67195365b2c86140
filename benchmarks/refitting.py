"""How often a cross-validated learner's 95% interval lies wholly above, or below, the true value, in simulation.

The product's own code deals the folds, fits the learners and measures; each sample is one group of a large table.
The true value is that of the model that learned from the whole sample, as `predict` would use it, on new rows.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.timing import markdown_table
from evalspec.blocks.block import Block, Outputs
from evalspec.blocks.memory import MemoryEngine
from evalspec.evaluation.learning.rows import Pool, outputs_of
from evalspec.evaluation.learning.splits import crossed
from evalspec.learners import examples
from evalspec.learners.fitting import Trainer
from evalspec.learners.folds import Dealer
from evalspec.learners.preparing import steady
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.combining import Combination, Measured, combine, values_of
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.refitting import RefitMeasurer, alike, variance_factor
from evalspec.metrics.rows import Predictor
from evalspec.metrics.sample import Sample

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


class Simulated(NamedTuple):
    repeats: list[Block]  # the held-out answers
    new_rows: Block  # the answers of the models that learned from a whole sample


def simulate(scenario: Scenario, seed: int) -> Simulated:
    """The learner and `majority`, beside a fixed rule."""
    random, rows, samples = np.random.default_rng(seed), scenario.rows, scenario.samples
    classes, positive = (0, None) if scenario.is_regression else (2, 1)
    (x, old), (new_x, new) = (drawn(scenario, samples, size, random) for size in (rows, NEW_ROWS))
    folds = np.empty((scenario.repeats, old.rows), np.intp)
    held_out = [{name: Pool(old.rows) for name in LEARNERS} for _ in folds]
    afresh = {name: Pool(new.rows) for name in LEARNERS}
    for sample in range(samples):
        own, its_new = (np.arange(size) + sample * size for size in (rows, NEW_ROWS))
        truth, everything = old.truth[own], examples.Sample(np.arange(rows))
        trainer = Trainer(examples.Examples(list(x[:, own]), truth, classes, None, positive))
        for name, kind in zip(LEARNERS, (scenario.learner, "majority"), strict=True):
            settings = examples.Settings(kind=kind, min_leaf=2 if kind == "c45" else 1)
            with steady():  # threads that answer may otherwise spoil the warning filters
                afresh[name].add(its_new, trainer.fit(everything, settings).answer(list(new_x), its_new))
            for repeat, pools in enumerate(held_out):
                split = crossed(Dealer(everything, truth if classes else None, None, repeat).folds(scenario.folds))
                folds[repeat, own], places = split.fold, split.places()
                for scored, [answers] in zip(
                    places, trainer.validate(map(split.fold_at, places), [settings]), strict=True
                ):
                    pools[name].add(own[scored], answers)
    repeats = [replace(answered(old, pools), fold=fold) for pools, fold in zip(held_out, folds, strict=True)]
    return Simulated(repeats, answered(new, afresh))


def drawn(scenario: Scenario, samples: int, rows: int, random: np.random.Generator) -> tuple[np.ndarray, Block]:
    """Features, and the rows that have them. With signal, the best possible accuracy is 0.84."""
    x = random.normal(size=(FEATURES, samples * rows))
    level = random.normal(size=samples * rows) + (1.5 * x[0] + x[1] if scenario.population == "signal" else 0)
    truth = level if scenario.is_regression else (level > 0).astype(np.int8)
    fixed = Outputs(1.5 * x[0]) if scenario.is_regression else Outputs((x[0] > 0).astype(np.int8))
    labels = {"sample": np.repeat(np.arange(samples), rows), "half": (x[2] > 0).astype(np.int8)}
    return x, Block(rows=len(truth), truth=truth, outputs={"fixed": fixed}, labels=labels)


def answered(block: Block, pools: dict[str, Pool]) -> Block:
    return replace(block, outputs=block.outputs | {name: outputs_of(pool.answers()) for name, pool in pools.items()})


def formulas(scenario: Scenario, samples: int, *, refitted: bool) -> Iterator[tuple[str, Combination]]:
    whole = Grouping(samples, lambda block: block.labels["sample"])
    halves = Grouping(2 * samples, lambda block: 2 * block.labels["sample"] + block.labels["half"])
    groups = np.arange(samples)

    def term(name: str, model: str = "learner", grouping: Grouping = whole) -> Measured:
        predictor = Predictor(model, by_fold=refitted and model in LEARNERS)
        return Measured(
            Part(name, predictor, grouping, 1 if METRICS[name].one_class and not scenario.is_regression else None)
        )

    first, *others = ("rmse", "mae", "r2") if scenario.is_regression else ("accuracy", "recall", "f1", "mcc")
    others += ["roc_auc"] * (not scenario.is_regression and scenario.folds < scenario.rows)
    for name in (first, *others):
        yield name, Combination([term(name)], itemgetter(0), groups)
    yield f"{first} in a slice", Combination([term(first, grouping=halves)], itemgetter(0), 2 * groups)
    for other in ("fixed", "majority"):
        yield f"{first} - {other}", Combination(alike([term(first), term(first, other)]), lambda t: t[0] - t[1], groups)
    yield f"majority's {first}", Combination([term(first, "majority")], itemgetter(0), groups)


def false_passes(scenario: Scenario, simulated: Simulated, factor: float) -> dict[str, tuple[float, float]]:
    """The percentages of the intervals that lie wholly above the truth, and wholly below it."""
    classes, positive = (0, None) if scenario.is_regression else (2, 1)
    new_rows, *repeats = (
        Measurer(Sample(MemoryEngine().blocks([block]), classes, positive), factor)
        for block in (simulated.new_rows, *simulated.repeats)
    )
    samples, measurer, rates = scenario.samples, RefitMeasurer(repeats[0].sample, repeats), {}
    truths = {name: values_of(new_rows, formula) for name, formula in formulas(scenario, samples, refitted=False)}
    for name, formula in formulas(scenario, samples, refitted=True):
        [found] = combine(measurer, [formula], 0.95)
        rates[name] = 100 * np.mean(found.lower > truths[name]), 100 * np.mean(found.upper < truths[name])
    return rates


SCENARIOS = [
    *(Scenario(learner) for learner in ("knn", "c45", "id3", "svm")),
    Scenario("c45", "signal"),
    Scenario("c45", "signal", folds=2),
    Scenario("id3", "signal", is_regression=True, samples=300),
    Scenario("knn", "signal", samples=300),
    Scenario("c45", repeats=5, samples=200),
    Scenario("c45", folds=100, samples=200),
]


def title(scenario: Scenario) -> str:
    folds = "leave one out" if scenario.folds == scenario.rows else f"{scenario.folds} folds"
    repeats = f" × {scenario.repeats}" * (scenario.repeats > 1)
    return f"`{scenario.learner}`, {'regression, ' * scenario.is_regression}{scenario.population}, {folds}{repeats}"


def table() -> str:
    """Percent above / below the truth. Accuracy, or RMSE, is also shown without the allowance for refitting."""
    rows = []
    for scenario in SCENARIOS:
        simulated = simulate(scenario, seed=0)
        plain, widened = (false_passes(scenario, simulated, factor) for factor in (1, variance_factor(scenario.folds)))
        first, *others = (name for name in widened if name not in ("recall", "f1"))
        worst = max(others, key=lambda name: max(widened[name]))
        shown = plain[first], widened[first], widened.get("recall"), widened.get("f1"), widened[worst]
        cells = ["{:.1f} / {:.1f}".format(*rates) if rates else "" for rates in shown]
        rows.append([title(scenario), str(scenario.samples), *cells[:-1], f"{cells[-1]} ({worst})"])
    return markdown_table(
        ["Learner", "Samples", "Uncorrected", "Accuracy or RMSE", "Recall", "F1", "Worst other"], rows
    )


if __name__ == "__main__":
    print(table())
