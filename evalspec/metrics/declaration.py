"""What is said of a metric, once. Checking, docs, the glossary and the common tests all read this."""

from typing import Literal

from msgspec import Struct

from evalspec.metrics.fit import Compute

Task = Literal["binary", "multiclass", "regression"]

# What a model must supply. A probability is also a score; "nothing" is a fact of the data alone.
Output = Literal["nothing", "labels", "score", "probability", "numbers"]

IntervalMethod = Literal[
    "proportion", "bounded", "rank", "log", "signed", "count", "quantile", "maximum", "profile", "distance", "exact"
]


def in_classification(output: Output) -> dict[Task, Output]:
    return {"binary": output, "multiclass": output}


class Metric(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    meaning: str
    formula: str
    source: str
    needs: dict[Task, Output]  # the tasks in which the bare name means something
    compute: Compute | None  # None for `psi`, whose parts each bring their own: see psi_fit.py
    aliases: tuple[str, ...] = ()
    undefined: str = ""  # the reason given when there is no value
    needs_truth: bool = True
    one_class: bool = False  # takes a class, as in `recall("spam")` or `for each class`, with the binary needs
    argument: Literal["beta", "share", "column"] | None = None  # a column is optional; the others are not
    lowest: float | None = 0.0
    highest: float | None = 1.0
    better: Literal["higher", "lower"] | None = "higher"
    interval: IntervalMethod | None = "bounded"
    default_for: tuple[Task, ...] = ()
