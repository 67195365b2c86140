"""A binary classifier's HTML report, with Evidently."""

import json
import os
import sys

os.environ["DO_NOT_TRACK"] = "1"

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

NAMES = {"Accuracy": "accuracy", "Precision": "precision", "Recall": "recall", "F1Score": "f1", "RocAuc": "roc_auc"}

table = pd.read_csv(sys.argv[1], usecols=["label", "p"])
definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas="p")])
report = Report([ClassificationPreset()]).run(Dataset.from_pandas(table, data_definition=definition))
report.save_html(sys.argv[2])
values = {metric["metric_name"].partition("(")[0]: metric["value"] for metric in report.dict()["metrics"]}
print(json.dumps({"all": {ours: values[theirs] for theirs, ours in NAMES.items()}}))
