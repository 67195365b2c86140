"""Eight binary metrics, overall and in each region, with pandas and scikit-learn."""

import json
import sys

import pandas as pd
from sklearn import metrics


def measure(rows: pd.DataFrame) -> dict[str, float]:
    label, p = rows["label"].to_numpy(), rows["p"].to_numpy()
    predicted = p >= 0.5
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(label, predicted, average="binary")
    return {
        "roc_auc": metrics.roc_auc_score(label, p),
        "average_precision": metrics.average_precision_score(label, p),
        "log_loss": metrics.log_loss(label, p),
        "brier": metrics.brier_score_loss(label, p),
        "accuracy": metrics.accuracy_score(label, predicted),
        "precision": precision,
        "recall": recall,
        "f1": f1,
    }


table = pd.read_csv(sys.argv[1], engine="pyarrow", dtype={"region": "category"})
print(json.dumps({"all": measure(table), **{region: measure(rows) for region, rows in table.groupby("region")}}))
