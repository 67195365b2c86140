"""What validation hands on to be measured."""

from msgspec import Struct

from evalspec.data.table import Table
from evalspec.record.types import Finding, ModelResults, Prediction, ValidationUsed


class Learned(Struct, frozen=True):
    table: Table  # the scored rows, with every model's outputs
    validation: ValidationUsed
    models: dict[str, ModelResults]  # the learners, as yet without metrics
    predictions: list[Prediction]
    findings: list[Finding]
    fold_names: list[str]  # by `Block.fold`
    training_scores: dict[str, float]  # each tree's accuracy, or R², on its own training rows
    later_repeats: list[Table] = []  # as `table`, which is the first repeat
    halves: list[Table] = []  # random halves of the rows, each scored by learners fitted on the other half
