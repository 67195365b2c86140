"""The counts that formulas and rules are written with. Weights, rescaled to mean 1, apply to them."""

from functools import partial
from operator import attrgetter

import numpy as np

from evalspec.messages import translatable
from evalspec.metrics.declaration import Metric, by_name
from evalspec.metrics.engine.confusion_cells import MASS
from evalspec.metrics.engine.passes import done
from evalspec.metrics.fit import Fit
from evalspec.metrics.formulas.confusion import count_of

_count = partial(Metric, source="A count", highest=None, is_count=True, better=None)
_class_count = partial(_count, one_class=True, interval="count")


def _cell(name: str, title: str, meaning: str) -> Metric:
    """A cell of the confusion matrix of one class against the rest."""
    return _class_count(
        name=name,
        title=title,
        meaning=meaning,
        formula=name.upper(),
        needs="labels",
        compute=count_of(attrgetter(name)),
        better="higher" if name in ("tp", "tn") else "lower",
    )


ROW_COUNT = _count(
    name="n",
    title=translatable("Rows"),
    meaning=translatable("The number of scored rows, or their weight on a scale where the average row has 1."),
    formula="n",
    needs="nothing",
    needs_truth=False,
    compute=lambda sample, estimand: done(Fit(value=sample.census(estimand.grouping).totals[MASS])),
    interval="exact",
)
CLASS_COUNTS = by_name(
    _class_count(
        name="positives",
        title=translatable("Positives"),
        meaning=translatable("Rows that are truly positive."),
        formula="positives",
        needs="nothing",
        compute=count_of(lambda t: t.tp + t.fn),
    ),
    _class_count(
        name="negatives",
        title=translatable("Negatives"),
        meaning=translatable("Rows that are truly negative."),
        formula="negatives",
        needs="nothing",
        compute=count_of(lambda t: t.tn + t.fp),
    ),
    _cell("tp", translatable("True positives"), translatable("Positive rows that were predicted positive.")),
    _cell("fp", translatable("False positives"), translatable("Negative rows that were predicted positive.")),
    _cell("fn", translatable("False negatives"), translatable("Positive rows that were predicted negative.")),
    _cell("tn", translatable("True negatives"), translatable("Negative rows that were predicted negative.")),
)
DROPPED_SHARE = Metric(
    name="dropped_share",
    title=translatable("Dropped share"),
    meaning=translatable("Of all the rows that the filters kept, the share dropped as incomplete."),
    formula="dropped / (dropped + used)",
    source="A count",
    needs="nothing",
    needs_truth=False,
    compute=lambda sample, estimand: done(Fit(value=np.full(estimand.grouping.size, sample.dropped_share))),
    better="lower",
    interval="exact",
)
