"""Exact figures for a folder of Parquet parts, in plain NumPy, to check a streamed run against."""

import json
import sys
from pathlib import Path

import numpy as np
from pyarrow.parquet import read_table


def measure(**options: object) -> dict[str, float]:
    negatives, positives = [], []
    for path in sorted(Path(sys.argv[1]).glob("part-*.parquet")):
        part = read_table(path, columns=["label", "p"], **options)
        label, p = part["label"].to_numpy() == 1, part["p"].to_numpy()
        negatives.append(p[~label])
        positives.append(p[label])
    negatives, positives = np.sort(np.concatenate(negatives)), np.sort(np.concatenate(positives))
    rows = len(negatives) + len(positives)
    below, up_to = np.searchsorted(negatives, positives, "left"), np.searchsorted(negatives, positives, "right")
    hits = len(positives) - np.searchsorted(positives, positives, "left")
    return {
        "roc_auc": (below + up_to).mean() / 2 / len(negatives),
        "average_precision": (hits / (hits + len(negatives) - below)).mean(),
        "log_loss": -(np.log(positives).sum() + np.log1p(-negatives).sum()) / rows,
        "accuracy": ((positives >= 0.5).sum() + (negatives < 0.5).sum()) / rows,
    }


print(json.dumps({"all": measure(), "region07": measure(filters=[("region", "==", "region07")])}))
