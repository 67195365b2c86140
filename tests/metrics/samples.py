"""Seeded rows for every task, and a short way to measure a declared metric on them."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.blocks.block import Block, Outputs
from evalspec.blocks.memory import MemoryEngine
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import EVERYONE, Grouping
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.rows import Predictor
from evalspec.metrics.sample import Sample

ARGUMENTS = {"beta": 2.0, "share": 0.2, None: None}
MODEL = Predictor("m", is_probability=True)
GROUPS = 3
BY_GROUP = Grouping(GROUPS, lambda block: block.labels["group"])

# Every metric in every task that it serves; "one class" is a multiclass task with a class named.
CASES = [
    (name, task)
    for name, metric in METRICS.items()
    if metric.compute
    for task in [*metric.needs, *(["one class"] if metric.one_class else [])]
]


class Data(Struct):
    task: str
    truth: np.ndarray
    prediction: np.ndarray
    group: np.ndarray
    score: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    count: np.ndarray | None = None
    weight: np.ndarray | None = None
    cluster: np.ndarray | None = None
    label: int = 1

    def take(self, rows):
        arrays = {name: getattr(self, name) for name in self.__struct_fields__}
        return replace(self, **{name: value[rows] for name, value in arrays.items() if isinstance(value, np.ndarray)})

    def block(self):
        return Block(
            rows=len(self.truth),
            truth=self.truth,
            outputs={"m": Outputs(self.prediction, self.score, self.probabilities)},
            count=self.count,
            weight=self.weight,
            cluster=None if self.cluster is None else np.unique(self.cluster, return_inverse=True)[1],
            labels={"group": self.group},
        )


def made_up(task, seed, rows=150):
    """Odd seeds round the outputs, so that many are tied."""
    random = np.random.default_rng(seed)
    group, digits = random.integers(0, GROUPS, rows).astype(np.int8), 1 if seed % 2 else 12
    if task == "regression":
        truth = random.normal(5, 2, rows)
        return Data(task, truth, truth + random.normal(0.2, 1, rows).round(digits), group)
    if task == "binary":
        truth = (random.random(rows) < 0.4).astype(np.int8)
        score = (1 / (1 + np.exp(-random.normal(1.5 * truth - 1, 1.2)))).round(digits).clip(0.01, 0.99)
        return Data(task, truth, (score >= 0.5).astype(np.int8), group, score=score)
    truth = random.choice(4, rows, p=[0.3, 0.3, 0.2, 0.2]).astype(np.int8)
    odds = np.exp(random.normal(0, 1, (rows, 4)).round(digits - 1) + 1.5 * np.eye(4)[truth])
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return Data(task, truth, probabilities.argmax(axis=1).astype(np.int8), group, probabilities=probabilities)


def measurer_of(data, blocks=1):
    pieces = [data.take(rows).block() for rows in np.array_split(np.arange(len(data.truth)), blocks)]
    classes = {"regression": 0, "binary": 2}.get(data.task, 4)
    return Measurer(Sample(MemoryEngine(1).blocks(pieces), classes, data.label if data.task == "binary" else None))


def part_of(name, data, grouping=EVERYONE):
    metric = METRICS[name]
    label = data.label if metric.one_class and data.task in ("binary", "one class") else None
    model = None if "nothing" in metric.needs.values() else MODEL
    return Part(name, model, grouping, label, ARGUMENTS[metric.argument])


def measured(name, data, grouping=EVERYONE, blocks=1):
    """Value, lower, upper and standard error, by group."""
    [found] = measurer_of(data, blocks).estimates([part_of(name, data, grouping)], 0.95)
    return np.array([found.value, found.lower, found.upper, found.standard_error])
