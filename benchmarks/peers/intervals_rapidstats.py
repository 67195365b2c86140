"""95% intervals for four metrics from 1,000 resamples, with rapidstats."""

import json
import sys

import polars as pl
from rapidstats import Bootstrap

table = pl.read_csv(sys.argv[1], columns=["label", "p"])
label, p = table["label"].cast(pl.Boolean), table["p"]
bootstrap = Bootstrap(iterations=1000, seed=0)
intervals = {
    "roc_auc": bootstrap.roc_auc(label, p),
    "average_precision": bootstrap.average_precision(label, p),
    "brier": bootstrap.brier_loss(label, p),
    "f1": bootstrap.confusion_matrix(label, p >= 0.5).fbeta,
}
print(json.dumps({"width": {name: upper - lower for name, (lower, _, upper) in intervals.items()}}))
