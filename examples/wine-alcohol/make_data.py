"""Cross-validate two regressions of a wine's alcohol on its other measurements, and keep their held-out answers."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

wines = load_wine(as_frame=True)
alcohol, features = wines.data["alcohol"], wines.data.drop(columns="alcohol")
folds = KFold(10, shuffle=True, random_state=0)
models = {"linear": LinearRegression(), "forest": RandomForestRegressor(300, max_features=4, random_state=0)}

pd.DataFrame(
    {
        "cultivar": wines.target + 1,
        "alcohol": alcohol,
        **{name: cross_val_predict(model, features, alcohol, cv=folds).round(3) for name, model in models.items()},
    }
).to_csv(Path(__file__).with_name("predictions.csv"), index=False, lineterminator="\n")
