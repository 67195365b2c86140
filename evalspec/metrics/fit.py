"""What every kind of metric is asked, and what it answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from evalspec.arrays import Floats
from evalspec.blocks.base import Blocks
from evalspec.metrics.engine.groups import EVERYONE, Grouping
from evalspec.metrics.engine.passes import Job
from evalspec.metrics.engine.scored_rows import Predictor, View

if TYPE_CHECKING:
    from evalspec.metrics.declaration import Metric
    from evalspec.metrics.engine.sample import ScoredSample
    from evalspec.metrics.intervals.single import Estimates, Spread


class Estimand(Struct, frozen=True):
    """One metric of one model, in every group of a grouping."""

    metric: "Metric"
    model: Predictor | None
    grouping: Grouping = EVERYONE
    label: int | None = None  # one class against the rest; for a formula over a tally, it may be EACH_CLASS
    argument: float | None = None
    beside_refitted: bool = False  # in a formula with a cross-validated learner, and so measured as that is


# How much a unit of each row's weight moves its group's value: worked out from a block, or kept beside it.
RowInfluence = Callable[[View], Floats] | Blocks[Floats]


class Fit(Struct, frozen=True, kw_only=True):
    """A value for each group, not finite where it is undefined, and the means to find its uncertainty."""

    value: Floats
    influence: Callable[[], RowInfluence] | None = None
    # Sums of the influence values' squares, cubes and fourth powers: known already, or by a way shorter than the rows.
    moments: Floats | Callable[[], Job[Floats]] | None = None
    behind: Floats | None = None  # the effective rows that a value of no variance rests on; default: the group's
    behind_clusters: Callable[[], Floats] | None = None  # the clusters that hold those rows
    # At a critical value, how far down and up the value could be moved by kinds of row that the sample lacks.
    unseen: Callable[[Floats], tuple[Floats, Floats]] | None = None
    cells: tuple[Predictor | None, Grouping] | None = None  # rows in one cell of this confusion have one influence
    bounds: tuple[float, Floats | float] | None = None  # a range narrower than the declared one
    exact_if_constant: bool = False
    root: int = 1  # the value is this root of a mean
    follows_skew: bool = True  # false where the metric's own curvature cancels the skew of its influence values
    quantiles: Callable[[Floats], Job[Floats]] | None = None  # the values at these shares, by share and group
    # For a metric that noise biases: from its ordinary estimates, their spread and the level, the true ones.
    corrected: Callable[["Estimates", "Spread", float], Job["Estimates"]] | None = None


Compute = Callable[["ScoredSample", Estimand], Job[Fit]]
