"""Moves between a table's one block and the learners' arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from evalspec.arrays import Codes, Floats
from evalspec.blocks.block import Block
from evalspec.data.table import Feature, Table
from evalspec.language.spec import Spec
from evalspec.learners.examples import Answers, Column, Subset


class HasFeatures(Protocol):
    @property
    def labels(self) -> Mapping[str, Codes]: ...

    @property
    def numbers(self) -> Mapping[str, Floats]: ...


def only_block(table: Table) -> Block:
    blocks: list[Block] = table.blocks.collect(lambda block: block)
    (block,) = blocks
    return block


def with_block(table: Table, block: Block) -> Table:
    return structs.replace(table, blocks=table.blocks.engine.blocks([block]))


def all_rows(block: Block) -> Subset:
    return Subset(np.arange(block.rows), block.count)


def columns_of(rows: HasFeatures, features: Sequence[Feature]) -> list[Column]:
    return [(rows.labels if feature.nominal else rows.numbers)[feature.name] for feature in features]


def taken(block: Block, subset: Subset) -> Block:
    """The subset's rows, which may repeat, with its counts."""
    is_whole = len(subset.rows) == block.rows and np.array_equal(subset.rows, np.arange(block.rows))
    return structs.replace(block if is_whole else block.take(subset.rows), count=subset.count, held_out=None)


class Pool:
    """Gathers the answers of several folds."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.parts: dict[str, NDArray[Any]] = {}

    def add(self, places: Codes, answers: Answers) -> None:
        for name, values in structs.asdict(answers).items():
            if values is None:
                continue
            if len(places) == self.rows:
                self.parts[name] = values
                continue
            if name not in self.parts:
                self.parts[name] = np.empty((self.rows, *values.shape[1:]), dtype=np.result_type(values, np.int32))
            self.parts[name][places] = values

    def answers(self) -> Answers:
        return Answers(**self.parts)


def target_of(block: Block) -> Column:
    [target] = block.truth.values()
    return target


def strata_of(spec: Spec, block: Block) -> Codes | None:
    """The true classes, where there are any."""
    return np.asarray(target_of(block), np.intp) if spec.task.has_classes and block.truth else None
