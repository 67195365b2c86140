"""The counts that formulas and rules are written with. Weights, rescaled to mean 1, apply to them."""

from collections.abc import Callable

import numpy as np

from evalspec.messages import translatable
from evalspec.metrics.declaration import Metric, Output, by_name
from evalspec.metrics.engine.confusion_cells import MASS
from evalspec.metrics.engine.passes import done
from evalspec.metrics.fit import Fit
from evalspec.metrics.formulas.autodiff import Traced
from evalspec.metrics.formulas.confusion import Tally, count_of


def _count(name: str, title: str, meaning: str, needs: Output, some: Callable[[Tally], Traced]) -> Metric:
    return Metric(
        name=name,
        title=title,
        meaning=meaning,
        formula=name.upper() if needs == "labels" else name,
        source="A count",
        needs=needs,
        one_class=True,
        compute=count_of(some),
        highest=None,
        better={"tp": "higher", "tn": "higher", "fp": "lower", "fn": "lower"}.get(name),  # type: ignore[arg-type]
        interval="count",
    )


ROW_COUNT = Metric(
    name="n",
    title=translatable("Rows"),
    meaning=translatable("The number of scored rows, or their weight on a scale where the average row has 1."),
    formula="n",
    source="A count",
    needs="nothing",
    needs_truth=False,
    compute=lambda sample, part: done(Fit(value=sample.census(part.grouping).totals[MASS])),
    highest=None,
    better=None,
    interval="exact",
)
CLASS_COUNTS = by_name(
    _count(
        "positives",
        translatable("Positives"),
        translatable("Rows that are truly positive."),
        "nothing",
        lambda t: t.tp + t.fn,
    ),
    _count(
        "negatives",
        translatable("Negatives"),
        translatable("Rows that are truly negative."),
        "nothing",
        lambda t: t.tn + t.fp,
    ),
    _count(
        "tp",
        translatable("True positives"),
        translatable("Positive rows that were predicted positive."),
        "labels",
        lambda t: t.tp,
    ),
    _count(
        "fp",
        translatable("False positives"),
        translatable("Negative rows that were predicted positive."),
        "labels",
        lambda t: t.fp,
    ),
    _count(
        "fn",
        translatable("False negatives"),
        translatable("Positive rows that were predicted negative."),
        "labels",
        lambda t: t.fn,
    ),
    _count(
        "tn",
        translatable("True negatives"),
        translatable("Negative rows that were predicted negative."),
        "labels",
        lambda t: t.tn,
    ),
)
DROPPED_SHARE = Metric(
    name="dropped_share",
    title=translatable("Dropped share"),
    meaning=translatable("Of all the rows that the filters kept, the share dropped as incomplete."),
    formula="dropped / (dropped + used)",
    source="A count",
    needs="nothing",
    needs_truth=False,
    compute=lambda sample, part: done(Fit(value=np.full(part.grouping.size, sample.dropped_share))),
    better="lower",
    interval="exact",
)
