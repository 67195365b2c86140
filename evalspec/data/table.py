"""The rows of an evaluation: typed, checked and filtered."""

from msgspec import Struct

from evalspec.arrays import Codes, Floats, Mask
from evalspec.blocks.base import Blocks
from evalspec.record import DataFile, Finding, Rows

MISSING = -1  # the code of a missing label


class Outputs(Struct, frozen=True):
    """One model's answers as the data gives them: no threshold is applied and no score flipped."""

    prediction: Codes | Floats | None = None  # the number, or the class; an answer that is no class is len(classes)
    score: Floats | None = None  # a binary `score` or `probability`
    probabilities: Floats | None = None  # multiclass: rows × classes


class Block(Struct, frozen=True, kw_only=True):
    """Some rows, at least one. All blocks of a table share their class and label codes."""

    rows: int
    truth: Codes | Floats | None
    outputs: dict[str, Outputs]
    count: Floats | None = None
    weight: Floats | None = None  # as in the file, above 0
    cluster: Codes | None = None  # dense from 0 within the block: a cluster never spans blocks
    labels: dict[str, Codes] = {}  # slices, `in COLUMN`, `validate by`, nominal features
    numbers: dict[str, Floats] = {}  # numeric features; NaN is missing
    held_out: Mask | None = None  # `validate on`; only those rows need a column model's outputs
    fold: Codes | None = None  # which fitted model scored the row, once learners have been cross-validated


class Feature(Struct, frozen=True):
    name: str
    nominal: bool  # in `Block.labels`, else in `Block.numbers`


class Table(Struct, frozen=True, kw_only=True):
    """With a learner or `explain errors` there is one block, in file order."""

    blocks: Blocks[Block]
    classes: tuple[str, ...]  # two for a binary task, none for regression
    positive: int | None
    labels: dict[str, tuple[str, ...]]  # by code: `order` first, then numbers by value, then text by code point
    features: dict[str, tuple[Feature, ...]]  # of each learner
    error_features: dict[str, tuple[Feature, ...]]  # of each `explain errors`, by model
    monitored: dict[str, Feature]  # the columns of `stability` and `psi(COLUMN)`
    rows: Rows  # with `scored` equal to `used`
    files: tuple[DataFile, ...]
    findings: tuple[Finding, ...]
