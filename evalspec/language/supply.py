"""Which model can supply which metric, and which metrics a report leads with."""

from msgspec.structs import replace

from evalspec.diagnostics import Place
from evalspec.language.spec import Learner, MetricRef, Model, Spec
from evalspec.messages import translatable
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.declaration import Metric, Output

_WITHOUT_TRUTH = ("selection_rate", "mean_prediction")  # the default set when there is no target
_PARTNERS = {
    f"{average}{one}": f"{average}{other}"
    for average in ("", "macro_", "weighted_")
    for one, other in (("precision", "recall"), ("recall", "precision"))
}


def outputs(spec: Spec, model: Model) -> frozenset[Output]:
    """All that a model gives. A probability is also a score, and a threshold makes labels of either."""
    if spec.task == "regression":
        return frozenset(("nothing", "numbers"))
    if isinstance(model, Learner):
        labels = True
        probability = model.kind not in ("svm", "majority")
        score = model.kind == "svm" and spec.task == "binary"
    else:
        labels = spec.task == "multiclass" or model.prediction is not None or model.threshold is not None
        probability = bool(model.probability or model.class_probabilities or model.probability_pattern)
        score = model.score is not None
    has: dict[Output, bool] = {
        "nothing": True,
        "labels": labels,
        "score": score or probability,
        "probability": probability,
    }
    return frozenset(output for output, is_given in has.items() if is_given)


def needs(spec: Spec, ref: MetricRef) -> Output | None:
    """What a built-in metric takes from a model, or None if it means nothing in this task.

    Any output serves a bare `psi`, so it too needs "nothing" in particular; `is_model_free` tells it apart.
    """
    metric: Metric = METRICS[ref.metric]
    if metric.argument == "column":
        return "nothing"
    if ref.label is not None:
        return None if spec.task == "regression" else metric.needs["binary"]
    return metric.needs.get(spec.task)


def is_model_free(ref: MetricRef) -> bool:
    """Whether a built-in metric is a fact of the data alone, such as `n`, `prevalence` or `psi(age)`."""
    return ref.column is not None or set(METRICS[ref.metric].needs.values()) == {"nothing"}


def bounds(spec: Spec, ref: MetricRef) -> tuple[float | None, float | None]:
    """The lowest and highest value of a built-in metric, given the task and its argument. None is no bound."""
    metric = METRICS[ref.metric]
    is_of_one_class = spec.task == "binary" or ref.label is not None
    if metric.name in ("brier", "mean_prediction") and is_of_one_class:
        return 0.0, 1.0
    return metric.lowest, 1 / ref.number if metric.name == "lift" and ref.number else metric.highest


def supplies(spec: Spec, model: Model, ref: MetricRef) -> str | None:
    """None if the model can supply that built-in metric, else the reason."""
    needed, given = needs(spec, ref), outputs(spec, model)
    if needed is None:
        return translatable("the metric does not apply to this task")
    if METRICS[ref.metric].needs_truth and spec.target is None:
        return translatable("there is no target to compare with")
    if needed in given:
        return None
    if needed == "labels":
        return translatable("the model has no threshold")
    if "score" in given:
        return translatable("the model gives a score, not a probability")
    return translatable("the model gives only labels")


def headline(spec: Spec) -> tuple[MetricRef, ...]:
    """The metrics listed, or else the default ones that some model supplies. Precision and recall go together."""
    if not spec.metrics:
        standard = [name for name, metric in METRICS.items() if spec.task in metric.default_for]
        refs = (
            MetricRef(name, name, Place(spec.sources[0].path)) for name in (standard if spec.target else _WITHOUT_TRUTH)
        )
        return tuple(ref for ref in refs if any(supplies(spec, model, ref) is None for model in spec.models))
    listed = {(ref.metric, ref.label) for ref in spec.metrics}
    found = []
    for ref in spec.metrics:
        found.append(ref)
        partner = _PARTNERS.get(ref.metric)
        if partner and (partner, ref.label) not in listed:
            listed.add((partner, ref.label))
            found.append(replace(ref, name=partner + "".join(ref.name.partition("(")[1:]), metric=partner))
    return tuple(found)
