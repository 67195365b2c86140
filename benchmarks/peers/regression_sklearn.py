"""RMSE, MAE and R², overall and in each region, with pandas and scikit-learn."""

import json
import sys

import pandas as pd
from sklearn import metrics


def measure(rows: pd.DataFrame) -> dict[str, float]:
    pair = rows["actual"].to_numpy(), rows["predicted"].to_numpy()
    return {
        "rmse": metrics.root_mean_squared_error(*pair),
        "mae": metrics.mean_absolute_error(*pair),
        "r2": metrics.r2_score(*pair),
    }


table = pd.read_csv(sys.argv[1], engine="pyarrow", dtype={"region": "category"})
print(json.dumps({"all": measure(table), **{region: measure(rows) for region, rows in table.groupby("region")}}))
