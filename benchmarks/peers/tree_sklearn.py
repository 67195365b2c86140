"""An entropy tree of depth 8 and its training accuracy, with pandas and scikit-learn."""

import json
import sys

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

features = pd.read_csv(sys.argv[1], engine="pyarrow")
label = features.pop("label") == "yes"
tree = DecisionTreeClassifier(criterion="entropy", max_depth=8, random_state=0).fit(features, label)
print(json.dumps({"tree": {"leaves": int(tree.get_n_leaves()), "training_accuracy": tree.score(features, label)}}))
