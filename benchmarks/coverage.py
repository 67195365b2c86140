"""How often each 95% interval holds the true value, in simulation.

Each simulated sample is one group of a large table, so all of them are measured at once by the product's own code.
The true value is the metric on four million rows of the same made-up population.
"""

import argparse
from collections.abc import Iterator
from typing import Literal

import numpy as np

from benchmarks.timing import markdown_table
from evalspec.blocks.block import Block, Outputs
from evalspec.blocks.memory import MemoryEngine
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.combining import Combination, Measured, combine, values_of
from evalspec.metrics.declaration import Task
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.rows import Predictor
from evalspec.metrics.sample import Sample

Design = Literal["plain", "weighted", "clustered"]

SIZES: dict[Design, tuple[int, ...]] = {
    "plain": (50, 200, 2000),
    "weighted": (50, 200, 2000),
    "clustered": (20, 50, 200),
}
CLUSTER_ROWS = 5
POPULATION = 4_000_000
PAIRED = ("accuracy", "recall", "f1", "mcc", "macro_f1", "roc_auc", "average_precision", "log_loss", "brier")
PAIRED += ("rmse", "mae", "r2")


def simulate(task: Task, design: Design, samples: int, units: int, random: np.random.Generator, hard: bool) -> Block:
    """Two models on the same rows. Weights rise with a row's difficulty, and a cluster shares its difficulty.

    `hard` makes 5% of the rows positive (else 31%), gives 20 classes (else 3), and gives errors heavy tails.
    """
    size = CLUSTER_ROWS if design == "clustered" else 1
    rows = samples * units * size

    def shared() -> np.ndarray:
        return np.repeat(random.normal(size=samples * units), size)

    def noise(*shape: int) -> np.ndarray:
        return random.normal(size=(rows, *shape))

    hardness, level = shared(), 0.6 * shared() + 0.8 * noise()
    if task == "regression":
        truth, common = 20 + 3 * level, noise() + 0.5 * shared()
        outputs = [
            Outputs(truth + 0.2 + np.exp((0.8 if hard else 0.2) * hardness) * (common + own * noise()))
            for own in (0.5, 0.7)
        ]
    elif task == "binary":
        truth, common = (level > (1.645 if hard else 0.5)).astype(np.int8), noise()
        signal = (truth - 0.5) * (1.8 - 0.4 * hardness) + common - 0.4
        scores = [1 / (1 + np.exp(-1.4 * (signal + own * noise()))) for own in (0.3, 0.6)]
        outputs = [
            Outputs(np.where(random.random(rows) < 0.05, 2, score >= 0.5).astype(np.int8), score) for score in scores
        ]
    else:
        edges, strength = (np.linspace(-1.6, 1.6, 19), 3) if hard else ([-0.25, 0.55], 1.6)
        truth, classes = np.digitize(level, edges).astype(np.int8), len(edges) + 1
        signal = np.eye(classes)[truth] * (strength - 0.4 * hardness)[:, None] + noise(classes)
        odds = [np.exp(1.3 * (signal + own * noise(classes))) for own in (0.3, 0.6)]
        outputs = [Outputs(probabilities=own / own.sum(axis=1, keepdims=True)) for own in odds]
    return Block(
        rows=rows,
        truth=truth,
        outputs=dict(zip("ab", outputs, strict=True)),
        weight=np.exp(0.3 * hardness + 0.4 * noise()) if design == "weighted" else None,
        cluster=np.arange(rows) // size if design == "clustered" else None,
        labels={"sample": np.repeat(np.arange(samples), units * size)},
    )


def formulas(task: Task, samples: int) -> Iterator[tuple[str, Combination]]:
    grouping, groups = Grouping(samples, lambda block: block.labels["sample"]), np.arange(samples)

    def term(name: str, model: str = "a") -> Measured:
        metric = METRICS[name]
        label = 1 if task == "binary" and metric.one_class else None
        return Measured(Part(name, Predictor(model, is_probability=True), grouping, label, 2.0))

    for name, metric in METRICS.items():
        if (
            task not in metric.needs
            or metric.interval in (None, "exact")
            or (name, task) == ("invalid_rate", "multiclass")
        ):
            continue
        if metric.interval == "count":
            yield f"{name} / n", Combination([term(name), term("n")], lambda t: t[0] / t[1], groups)
        else:
            yield name, Combination([term(name)], lambda t: t[0], groups)
        if name in PAIRED:
            yield (
                f"{name}, paired difference",
                Combination([term(name), term(name, "b")], lambda t: t[0] - t[1], groups),
            )
    if task == "binary":
        cost = [term("fn"), term("fp"), term("n")]
        yield "(5 * fn + fp) / n", Combination(cost, lambda t: (5 * t[0] + t[1]) / t[2], groups)
        yield "fpr / recall", Combination([term("fpr"), term("recall")], lambda t: t[0] / t[1], groups, (0, 1))


def measurer_of(task: Task, block: Block) -> Measurer:
    classes = 0 if task == "regression" else int(block.truth.max()) + 1
    return Measurer(Sample(MemoryEngine().blocks([block]), classes, 1 if task == "binary" else None))


def coverage(task: Task, design: Design, samples: int, hard: bool) -> dict[str, list[float]]:
    """For each size, the percentage of the intervals that hold the truth."""
    random = np.random.default_rng(0)
    whole = measurer_of(task, simulate(task, "plain" if design == "clustered" else design, 1, POPULATION, random, hard))
    truths = {name: values_of(whole, formula)[0] for name, formula in formulas(task, 1)}
    covered: dict[str, list[float]] = {name: [] for name in truths}
    for units in SIZES[design]:
        measurer = measurer_of(task, simulate(task, design, samples, units, random, hard))
        for name, formula in formulas(task, samples):
            [found] = combine(measurer, [formula], 0.95)
            holds = (found.lower <= truths[name]) & (truths[name] <= found.upper)
            covered[name].append(100 * holds[np.isfinite(found.lower)].mean())
    return covered


def marked(percent: float, units: int) -> str:
    """In bold where it misses 93 to 97% from 200 rows or clusters up, or 90% below that."""
    meets = 93 <= round(percent, 1) <= 97 if units >= 200 else percent >= 90
    return f"{percent:.1f}" if meets else f"**{percent:.1f}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=4000, help="for each cell; default %(default)s")
    parser.add_argument("--hard", action="store_true", help="rare positives, many classes, heavy tails")
    parser.add_argument("tasks", nargs="*", default=["binary", "multiclass", "regression"])
    arguments = parser.parse_args()
    sizes = [(design, units) for design, own in SIZES.items() for units in own]
    for task in arguments.tasks:
        found = [coverage(task, design, arguments.samples, arguments.hard) for design in SIZES]
        rows = [
            [
                name,
                *(marked(p, units) for p, (_, units) in zip((p for f in found for p in f[name]), sizes, strict=True)),
            ]
            for name in found[0]
        ]
        print(markdown_table([task.capitalize(), *(f"{design} {units}" for design, units in sizes)], rows), end="\n\n")


if __name__ == "__main__":
    main()
