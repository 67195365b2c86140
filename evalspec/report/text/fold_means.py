"""Says why a difference from the baseline is not the difference of the two models' own values.

Beside a cross-validated learner, a column model's rank metrics are measured within the folds too.
"""

from collections.abc import Callable, Collection
from math import isclose

from evalspec.messages import translatable
from evalspec.record.types import Results

_NOTE = translatable(
    "Against a learner, {model} is measured within the same folds, so these differences use {values}, "
    "not its values on all rows."
)


def fold_mean_notes(
    results: Results, metrics: Collection[str], number: Callable[[float], str], translate: Callable[[str], str] = str
) -> list[str]:
    """One sentence for each model that was measured so."""
    validation, baseline = results.sample.validation, results.baseline
    if baseline is None or validation is None or validation.folds < 2:
        return []
    means: dict[str, dict[str, str]] = {}
    for name, differences in results.comparisons.items():
        fixed, learner, sign = (name, baseline, 1) if results.models[name].kind == "columns" else (baseline, name, -1)
        if results.models[fixed].kind != "columns" or results.models[learner].kind == "columns":
            continue
        for metric in filter(differences.__contains__, metrics):
            own, learners = (results.models[model].metrics[metric].value for model in (fixed, learner))
            if own is None or learners is None or (gap := differences[metric].value) is None:
                continue
            if not isclose(mean := learners + sign * gap, own, abs_tol=1e-9 * max(abs(learners), 1)):
                means.setdefault(fixed, {})[metric] = f"{metric} {number(mean)}"
    return [translate(_NOTE).format(model=model, values=", ".join(own.values())) for model, own in means.items()]
