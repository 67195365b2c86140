"""What is said of a metric, once. Checking, docs, the glossary and the common tests all read this."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from evalspec.metrics.fit import Compute

# What a model must supply. A probability is also a score; "nothing" is a fact of the data alone.
Output = Literal["nothing", "anything", "labels", "score", "probability", "numbers"]

IntervalMethod = Literal[
    "proportion", "bounded", "rank", "log", "signed", "count", "quantile", "maximum", "profile", "distance", "exact"
]


class Parameter(Struct, frozen=True):
    """The number that a metric takes, as in `fbeta(2)`."""

    example: str
    limits: dict[str, Callable[[float], bool]]  # each test, by what to say if it fails; `{}` is the number
    highest: Callable[[float], float] | None = None  # the metric's highest value, if that depends on the number


SHARE = Parameter("10%", {"a share is from 0 to 1, not {}": lambda share: 0 <= share <= 1})


class Metric(Struct, frozen=True, kw_only=True, eq=False):
    name: str
    title: str
    meaning: str
    formula: str
    source: str
    needs: Output
    compute: Compute | None  # None for `psi`, which is given one when its bins are known
    aliases: tuple[str, ...] = ()
    undefined: str = ""  # the reason given when there is no value
    needs_truth: bool = True
    parameter: Parameter | None = None
    takes_column: bool = False  # may be of a column, in place of the model's output
    one_class: bool = False  # takes a class, as in `recall("spam")` or `for each class`
    needs_class: bool = False  # and has no meaning without one
    lowest: float | None = 0.0
    highest: float | None = 1.0
    class_range: tuple[float, float] | None = None  # for one class, if that is narrower
    unit: Literal["target", "fraction"] | None = None  # a fraction is spoken of in percent, and can exceed 1
    better: Literal["higher", "lower"] | None = "higher"
    interval: IntervalMethod | None = "bounded"
    of_one_row: bool = False  # the value is a single row's

    @property
    def is_count(self) -> bool:
        return self.name == "n" or self.interval == "count"


def by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}
