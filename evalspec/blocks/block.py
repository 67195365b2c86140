"""The block of rows that `data` makes and `metrics` measures."""

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from evalspec.arrays import Codes, Floats, Mask
from evalspec.runs import number_keys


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

    def take(self, rows: slice | Codes) -> "Block":
        """Those rows; for a slice, as views."""
        own = {name: getattr(self, name) for name in ("truth", "count", "weight", "cluster", "held_out", "fold")}
        taken: dict[str, Any] = {name: None if values is None else values[rows] for name, values in own.items()}
        if self.cluster is not None:
            _, taken["cluster"] = number_keys(taken["cluster"], int(taken["cluster"].max(initial=0)) + 1)
        return Block(
            rows=len(range(self.rows)[rows] if isinstance(rows, slice) else rows),
            outputs={
                name: Outputs(*(None if values is None else values[rows] for values in astuple(outputs)))
                for name, outputs in self.outputs.items()
            },
            labels={name: codes[rows] for name, codes in self.labels.items()},
            numbers={name: values[rows] for name, values in self.numbers.items()},
            **taken,
        )
