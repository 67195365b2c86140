"""Everything that the record holds about one model."""

from msgspec.structs import replace

from evalspec.evaluation import classes, repeats, slices
from evalspec.evaluation.definitions import breakdowns
from evalspec.evaluation.formulas import Compiled, Context, a_few_at_a_time, measure, tabulate
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.spec import ColumnModel, Expression
from evalspec.metrics.groups import EVERYONE
from evalspec.metrics.refitting import factor_of
from evalspec.record import Curves, ModelResults


def described(model: ColumnModel) -> ModelResults:
    roles = {
        "prediction": model.prediction,
        "probability": model.probability,
        "score": model.score,
        "probabilities": model.probability_pattern,
    }
    columns = {role: column.name for role, column in roles.items() if column}
    if model.class_probabilities:
        columns["probabilities"] = ", ".join(column.name for _, column in model.class_probabilities)
    return ModelResults("columns", {}, columns, threshold=model.threshold, lower_is_positive=model.lower_is_positive)


def measure_model(
    study: Study, name: str, known: ModelResults, named: dict[str, Expression], fold_names: list[str]
) -> ModelResults:
    spec = study.spec
    has_labels = spec.task != "regression" and study.gives(name, "accuracy")
    sliced_by, of_classes = breakdowns(spec)
    for slicings in a_few_at_a_time([study.slicing(columns) for columns in ((), *sliced_by)]):
        measure(study, [Compiled(study, ref, Context(name, slicing)) for slicing in slicings for ref in named.values()])
        study.sample.forget_rankings(name, {slicing.grouping for slicing in slicings} - {EVERYONE})
    [metrics] = tabulate(study, named, Context(name, study.slicing()))
    in_folds = {key: ref for key, ref in named.items() if key != "dropped_share"}
    first_repeat = repeats.each_repeat(study)[0]  # what is not averaged over repeats comes from this
    results = replace(
        known,
        metrics=metrics,
        confusion=repeats.mean_confusion_matrix(study, name) if has_labels else {},
        per_class=classes.per_class(study, name, of_classes) if has_labels or of_classes else {},
        never_predicted=repeats.never_predicted(study, name) if has_labels and spec.task == "multiclass" else [],
        curves=_curves(first_repeat, name) if spec.target else None,
        folds=slices.by_fold(first_repeat, name, fold_names, in_folds),
        repeats=repeats.by_repeat(study, name, named),
        slices=[piece for columns in sliced_by for piece in slices.sliced(study, name, list(columns), named)],
        fairness=[gap for fairness in spec.fairness for gap in slices.group_gaps(study, name, fairness)],
        stability=[shift for stability in spec.stability for shift in slices.shifts(study, name, stability)],
    )
    if spec.suggestions and spec.task == "binary" and "score" in supply.outputs(spec, study.models[name]):
        from evalspec.evaluation.suggestions import suggest

        results = replace(results, suggestions=[suggest(first_repeat, name, goal) for goal in spec.suggestions])
    if explanations := [explanation for explanation in spec.explanations if explanation.model == name]:
        from evalspec.evaluation.learning.segments import error_segments

        factor = factor_of(study.measurer, study.predictors[name])
        results = replace(results, error_segments=error_segments(spec, study.table, explanations[0], factor))
    return results


def _curves(study: Study, name: str) -> Curves | None:
    if study.spec.task == "regression":
        from evalspec.evaluation.residuals import regression_curves

        return regression_curves(study, name)
    from evalspec.evaluation.curves import classifier_curves

    return classifier_curves(study, name)
