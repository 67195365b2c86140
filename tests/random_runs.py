"""Random evaluations on made-up data, to show that a change to the code changes no output.

    python tests/random_runs.py 0 2000 /tmp/before    # then the same after the change, and `diff -r`

It uses only the public API, so it runs against any checkout. A run that is refused leaves its error.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import evalspec

SHARED = ["n", "dropped_share"]
OF_LABELS = ["accuracy", "error_rate", "balanced_accuracy", "mcc", "kappa", "invalid_rate"]
OF_PROBABILITIES = ["auc", "average_precision", "log_loss", "brier", "ece"]
OF_A_CLASS = ["precision", "recall", "f1", "specificity", "fpr", "npv", "selection_rate", "prevalence", "tp", "youden"]
OF_A_SCORE = ["gini", "ks", "mean_prediction", "calibration_slope", "calibration_intercept", "positives"]
METRICS = {
    "binary": [*OF_LABELS, *OF_PROBABILITIES, *OF_A_CLASS, *OF_A_SCORE, "fbeta(2)", "lift(20%)", "recall_at_fpr(0.1)"],
    "multiclass": [
        *OF_LABELS,
        *OF_PROBABILITIES,
        *(f"{average}_{name}" for average in ("macro", "weighted") for name in ("precision", "recall", "f1")),
        *(f'{name}("a")' for name in ("recall", "f1", "brier", "roc_auc", "gini", "mean_prediction", "ks")),
    ],
    "regression": ["rmse", "mae", "r2", "mse", "mape", "wape", "mean_error", "median_error", "mean_prediction"],
}
OUTPUTS = {
    "binary": [
        "prediction answer",
        "prediction stray; invalid as wrong",
        "probability p_a",
        "probability p_a; threshold 0.4",
        "probability p_a; prediction answer",
        "score x; threshold 0.2",
        "score p_b lower_is_positive; threshold 0.5",
        'from "own.csv" on id; probability q; threshold 0.5',
    ],
    "multiclass": [
        "prediction answer",
        "prediction stray",
        "prediction stray; invalid as wrong",
        'probabilities "p_{class}"',
        'probabilities "p_{class}"; prediction answer',
        "probability p_a for a; probability p_b for b; probability p_c for c",
    ],
    "regression": ["prediction answer", "prediction x", 'from "own.csv" on id; prediction q'],
}
LEARNERS = ["id3 {%s; max_depth 3}", "id3 {%s; min_leaf try 2, 9}", "c45 {%s}", "knn {%s}", "svm {%s}", "majority {%s}"]
VALIDATIONS = ["folds 4", "folds 3 repeat 2", "holdout 0.3", "by region", "training", 'on rows where region == "north"']


def write_data(folder, task, seed):
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.choice([12, 40, 150, 600])), np.array(list("abc" if task == "multiclass" else "ab"))
    x, z = rng.normal(size=(2, rows)).round(2)
    odds = np.exp(np.column_stack([x, -x, z])[:, : len(classes)])
    shares = odds / odds.sum(axis=1, keepdims=True)
    truth, answer = (
        classes[(rng.random((rows, 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)],
        classes[odds.argmax(1)],
    )
    if task == "regression":
        truth, answer = (5 + x + rng.standard_t(4, rows)).round(2), (5 + x + z / 3).round(2)
    columns = {
        "id": np.arange(rows),
        "y": pa.array(truth, mask=rng.random(rows) < rng.choice([0, 0, 0.05])),
        "answer": answer,
        "stray": np.where(rng.random(rows) < 0.1, "unsure", answer.astype(str)),
        **{f"p_{label}": shares[:, place].round(3) for place, label in enumerate(classes)},
        "x": x,
        "z": pa.array(z, mask=rng.random(rows) < 0.05),
        "region": rng.choice(["north", "south", "east"], rows),
        "period": rng.choice(["2025", "2026"], rows),
        "copies": rng.integers(1, 4, rows),
        "w": rng.uniform(0.5, 2, rows).round(2),
        "person": rng.integers(0, rows // 2, rows),
    }
    pyarrow.csv.write_csv(pa.table(columns), folder / "d.csv")
    pyarrow.csv.write_csv(pa.table({"id": np.arange(rows)[::-1], "q": rng.random(rows).round(2)}), folder / "own.csv")


def rule(rng, task, metrics):
    one, other = rng.choice(metrics), rng.choice(metrics)
    forms = [
        f"{one} >= 0.6 EVIDENCE",
        f"{one} <= {other} EVIDENCE in region north",
        f"{one} >= highest({one}) - 0.2 EVIDENCE in each region having n >= 5",
        f"abs({one} - overall({one})) <= 0.1 EVIDENCE in each region and period",
        "psi <= 0.1 EVIDENCE in each period",
        *(["recall >= 0.5 EVIDENCE for each class"] if task != "regression" else ["max_error <= 3"]),
    ]
    evidence = rng.choice(["", "with confidence", "unless disproved"])
    return f"{rng.choice(['require', 'warn unless'])} {rng.choice(forms).replace('EVIDENCE', evidence)}"


def spec_text(task, seed):
    rng = random.Random(seed)
    foreign = rng.random() < 0.05  # of another task, for the errors
    metrics = rng.sample([*METRICS[rng.choice(list(METRICS)) if foreign else task], *SHARED], 3)
    outputs = OUTPUTS[rng.choice(list(OUTPUTS)) if rng.random() < 0.05 else task]
    lines = ['data "d.csv" { drop incomplete }', f"task {task}", f"model m {{ {rng.choice(outputs)} }}"]
    lines += [f"positive {rng.choice('aab')}"] * (task == "binary") + ["target y"] * (rng.random() < 0.93)
    optional = {
        "count copies": 0.15,
        "weight w": 0.15,
        "cluster person": 0.15,
        "confidence 0.9": 0.1,
        f"model other {{ {OUTPUTS[task][-2]} }}; baseline {rng.choice(['m', 'other'])}": 0.5,
        f"model learned = {rng.choice(LEARNERS) % 'features x, z, region'}; validate {rng.choice(VALIDATIONS)}": 0.3,
        f"metric mine = {metrics[0]} - {metrics[1]} / 2; metrics mine": 0.15,
        f"metrics {', '.join(metrics)}": 0.5,
        "slice by region": 0.3,
        "fairness by region": 0.2,
        "stability by period { columns z, region }": 0.8,
        "explain errors of m { features x, region; min_leaf 5 }": 0.1,
        "suggest threshold maximize f1": 0.2 * (task == "binary") + 0.01,
        "report { curves gain, decision }": 0.1 * (task == "binary") + 0.01,
        f"classes {'c, b, a' if task == 'multiclass' else 'b, a'}": 0.1 * (task != "regression") + 0.01,
    }
    lines += [line for line, chance in optional.items() if rng.random() < chance]
    if not any(line.startswith("report") for line in lines):
        lines += rng.choices([[], ["report { language th }"], ["report { min_rows 11 }"]], [8, 1, 1])[0]
    if any(line.startswith("model learned") for line in lines):
        lines += ["predict { x 0.3; region north }"] * (rng.random() < 0.3)
    return "\n".join([*lines, *(rule(rng, task, metrics) for _ in range(rng.randrange(3)))]) + "\n"


def outputs_of(seed, folder):
    """Everything that one random evaluation gives, by the name of its file."""
    task = list(METRICS)[seed % 4 % 3]
    write_data(folder, task, seed)
    found = {"spec.eval": spec_text(task, seed)}
    try:
        run = evalspec.run_text(found["spec.eval"], folder=folder)
    except evalspec.EvalspecError as error:
        return found | {"error.txt": str(error)}
    drawn = {"report.html": run.to_html(), "summary.md": run.to_markdown(), "terminal.txt": str(run)}
    return found | drawn | {"results.json": run.to_json()}


if __name__ == "__main__":
    first, stop, out = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, stop):
            for name, text in outputs_of(seed, Path(scratch)).items():
                (out / f"{seed}-{name}").write_text(text, "utf-8")
