"""Eight binary metrics, overall and in each region, with Polars and rapidstats."""

import json
import sys

import polars as pl
from rapidstats import metrics


def measure(rows: pl.DataFrame) -> dict[str, float]:
    label, p = rows["label"], rows["p"]
    matrix = metrics.confusion_matrix(label, p >= 0.5)
    return {
        "roc_auc": metrics.roc_auc(label, p),
        "average_precision": metrics.average_precision(label, p),
        "log_loss": rows.select(-pl.when("label").then("p").otherwise(1 - pl.col("p")).log().mean()).item(),
        "brier": metrics.brier_loss(label, p),
        "accuracy": matrix.acc,
        "precision": matrix.precision,
        "recall": matrix.tpr,
        "f1": matrix.fbeta,
    }


table = pl.read_csv(sys.argv[1], schema_overrides={"label": pl.Int8, "region": pl.Categorical})
table = table.cast({"label": pl.Boolean})
print(json.dumps({"all": measure(table), **{region: measure(rows) for (region,), rows in table.group_by("region")}}))
