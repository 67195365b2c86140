"""Cross-validate two classifiers on the Wisconsin breast biopsies, and keep their held-out probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

biopsies = load_breast_cancer(as_frame=True)
malignant = biopsies.target == 0


def held_out_probability(features: pd.DataFrame) -> np.ndarray:
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    probability = cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")[:, 1]
    return probability.round(6).clip(1e-6, 1 - 1e-6)


pd.DataFrame(
    {
        "diagnosis": np.where(malignant, "malignant", "benign"),
        "mean_radius": biopsies.data["mean radius"],
        "mean_texture": biopsies.data["mean texture"],
        "p_two_features": held_out_probability(biopsies.data[["mean radius", "mean texture"]]),
        "p_all_features": held_out_probability(biopsies.data),
    }
).to_csv(Path(__file__).with_name("predictions.csv"), index=False, lineterminator="\n")
