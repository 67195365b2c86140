"""What a careful reviewer would point out about the measured numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from evalspec.arrays import Floats
from evalspec.evaluation.definitions import breakdowns
from evalspec.evaluation.estimates import SMALL, percent, shown
from evalspec.evaluation.previous_findings import of_previous
from evalspec.evaluation.program import COMPARISONS
from evalspec.evaluation.references import columns_of
from evalspec.evaluation.rules import rule_references
from evalspec.evaluation.study import Study, builtin
from evalspec.language import supply
from evalspec.language.spec import Fairness, Stability
from evalspec.metrics.calibration import CLIP
from evalspec.metrics.concentration import share_of_largest_errors
from evalspec.metrics.confusion import MASS, ROWS, effective_rows
from evalspec.metrics.groups import EVERYONE, bins, totals_by
from evalspec.metrics.order import by_score
from evalspec.metrics.passes import run
from evalspec.metrics.rows import View
from evalspec.record import OTHER, Check, Estimate, Finding, ModelResults, finding
from evalspec.rounding import least_rows

_FEW_OF_A_CLASS = 10
_FEW_CLUSTERS = 20
_TINY_SLICE, _MANY_LABELS = 10, 10
_CROWDED_BIN = 0.9  # of the rows
_SLOPE_MARGIN, _INTERCEPT_MARGIN = 0.1, 0.1  # the whole interval must lie this far from the ideal


def of_overrides(study: Study) -> Iterator[Finding]:
    def written(value: float | str) -> str:
        return f'"{value}"' if isinstance(value, str) else f"{value:.12g}"

    for name, own in study.spec.overridden.items():
        template_values = {"name": name, "value": written(study.spec.params[name]), "own": written(own)}
        yield finding("override", "The parameter {name} was set to {value}; the spec says {own}.", **template_values)


def of_sample(study: Study, measured: set[str]) -> Iterator[Finding]:
    census, classes = study.sample.census(EVERYONE), study.table.classes
    rows, by_class = float(census.totals[ROWS, 0]), census.by_class[:, :-1, 0]
    if rows < SMALL:
        yield finding("small_sample", "The scored rows number only {rows}, so every value is rough.", rows=shown(rows))
    elif (size := float(effective_rows(census.totals)[0])) < SMALL:
        yield finding(
            "small_sample",
            "The weights are so uneven that the rows are worth only {rows} of equal weight, so every value is rough.",
            rows=shown(size),
        )
    if study.sample.clustered and (clusters := study.measurer.clusters(EVERYONE)[0]) < _FEW_CLUSTERS:
        yield finding(
            "small_sample", "The clusters number only {clusters}, so every value is rough.", clusters=shown(clusters)
        )
    if not (classes and study.spec.target):
        return
    few = np.flatnonzero((by_class[ROWS] < _FEW_OF_A_CLASS) & ((by_class[ROWS] > 0) | (len(classes) == 2)))
    if rows >= SMALL and len(few):
        rarest = few[by_class[ROWS, few].argmin()]
        values = {"label": classes[rarest], "rows": shown(by_class[ROWS, rarest])}
        if len(few) == 1:
            yield finding(
                "small_sample", 'The rows of class "{label}" number only {rows}, so its values are rough.', **values
            )
        else:
            yield finding(
                "small_sample",
                '{count} classes have fewer than 10 rows ("{label}" has {rows}), so their values are rough.',
                count=shown(len(few)),
                **values,
            )
    share = by_class[MASS].max() / census.totals[MASS, 0]
    if measured & {"accuracy", "error_rate"} and share >= 0.9 - 1e-12:
        yield finding(
            "imbalanced",
            'The class "{label}" makes up {share} of the data, so accuracy says little: look at precision and recall.',
            share=percent(share),
            label=classes[int(by_class[MASS].argmax())],
        )


def of_model(study: Study, name: str, results: ModelResults, measured: set[str]) -> Iterator[Finding]:
    if study.gives(name, "accuracy") and results.kind != "majority":
        yield from _no_better_than_majority(study, name)
    if "labels" in supply.outputs(study.spec, study.models[name]) and results.kind != "majority":
        yield from _one_label(study, name)
    if study.spec.task == "binary" and study.gives(name, "roc_auc"):
        [[auc]] = study.measurer.values([study.part(builtin("roc_auc"), name, EVERYONE)])
        if auc < 0.5 - 1e-12 and results.kind != "columns":
            yield finding(
                "auc_below_half",
                "The ROC AUC of {model} is {auc}, so it ranks the rows no better than chance.",
                model=name,
                auc=shown(auc),
            )
        elif auc < 0.5 - 1e-12:
            yield finding(
                "auc_below_half",
                "The ROC AUC of {model} is {auc}, worse than chance: check the positive class, and whether the score "
                "needs lower_is_positive.",
                model=name,
                auc=shown(auc),
            )
    if "log_loss" in measured and study.gives(name, "log_loss"):
        yield from _clipped(study, name)
    if "ece" in measured and study.gives(name, "ece"):
        yield from _crowded_bin(study, name)
    if measured & {"rmse", "mse", "r2"} and study.sample.census(EVERYONE).totals[ROWS, 0] >= 100:
        share = share_of_largest_errors(study.sample, study.predictors[name], 0.01, 0.5)
        if share is not None:
            yield finding(
                "outliers",
                "1% of the rows make {share} of the squared error of {model}, so MAE describes it better than RMSE.",
                model=name,
                share=percent(share),
            )
    if results.curves and (calibration := results.curves.calibration):
        yield from _miscalibrated(name, calibration.slope, calibration.intercept)


def of_rules(study: Study, checks: Sequence[Check]) -> Iterator[Finding]:
    yield from _tiny_slices(study, checks)
    yield from of_previous(study, checks)
    by_rule: dict[tuple[int, str | None], list[Check]] = {}
    for check in checks:
        if check.evidence == "plain" and check.status in ("pass", "fail"):
            by_rule.setdefault((check.rule, check.model), []).append(check)
    for (position, model), own in by_rule.items():
        doubtful = [check for check in own if _could_go_either_way(check)]
        scopes = {ref.scope for ref in rule_references(study, study.spec.requirements[position])}
        values = {"rule": own[0].text, "count": shown(len(own))}
        if scopes & {"highest", "lowest"} and (failed := [check for check in doubtful if check.status == "fail"]):
            yield finding(
                "small_sample",
                "The rule “{rule}” fails in {failed} of {count} slices by a margin that chance alone could produce.",
                model=model,
                failed=shown(len(failed)),
                **values,
            )
        elif (passed := [check for check in doubtful if check.status == "pass"]) and len(own) > 1:
            yield finding(
                "small_sample",
                "In {passed} of {count} checks the rule “{rule}” passes only on its point value: the interval crosses "
                "the limit.",
                model=model,
                passed=shown(len(passed)),
                **values,
            )
        elif passed and (left := passed[0].left) and left.lower is not None and left.upper is not None:
            yield finding(
                "small_sample",
                "The rule “{rule}” passes only on its point value: the interval of its left side runs from {lower} to "
                "{upper}.",
                model=model,
                rule=own[0].text,
                lower=shown(left.lower),
                upper=shown(left.upper),
            )


def _tiny_slices(study: Study, checks: Sequence[Check]) -> Iterator[Finding]:
    """Columns whose labels the record holds, and which may be people."""
    spec = study.spec
    if least_rows(spec.report.min_rows, study.slicing().rows[0]) == 1:
        return
    comparisons: list[Fairness | Stability] = [*spec.fairness, *spec.stability]
    groupings = [*breakdowns(spec)[0], *(tuple(columns_of(own)) for own in comparisons)]
    groupings += [tuple(check.by) for check in checks if check.by and spec.requirements[check.rule].each]
    grouping_of = {column: columns for columns in groupings for column in columns}
    for column, columns in grouping_of.items():
        slicing, sizes = study.slicing(columns), Counter[str | None]()
        for by, rows in zip(slicing.by, slicing.rows.tolist(), strict=True):
            sizes[by[column]] += rows
        if len(sizes) >= _MANY_LABELS and sum(rows < _TINY_SLICE for rows in sizes.values()) > len(sizes) / 2:
            yield finding(
                "tiny_slices",
                "Most of the {count} labels of {column} have under 10 rows, and the record names them, even with "
                "min_rows: if they are people, group them before you share it.",
                column=column,
                count=shown(len(sizes)),
            )


def _could_go_either_way(check: Check) -> bool:
    gap = check.difference
    if gap is None or gap.lower is None or gap.upper is None or gap.lower == gap.upper:
        return False
    holds = COMPARISONS[check.operator]
    return bool(holds(gap.lower, 0.0) != holds(gap.upper, 0.0))


def _one_label(study: Study, name: str) -> Iterator[Finding]:
    confusion = study.sample.confusion(study.predictors[name], EVERYONE)
    given = confusion.prediction
    if given.min() == given.max() and confusion.totals[ROWS, 0] > 1:
        yield finding(
            "one_label",
            '{model} gives every row the label "{label}", so it treats all groups alike and tells none apart: check '
            "its column and its threshold.",
            model=name,
            label=(*study.table.classes, OTHER)[given[0]],
        )


def _no_better_than_majority(study: Study, name: str) -> Iterator[Finding]:
    [[accuracy]] = study.measurer.values([study.part(builtin("accuracy"), name, EVERYONE)])
    masses = study.sample.census(EVERYONE).by_class[MASS, :, 0]
    share = masses.max() / masses.sum()
    if accuracy <= share + 1e-12:
        yield finding(
            "no_better_than_majority",
            'The accuracy of {model}, {accuracy}, is no better than the {share} of always answering "{label}".',
            model=name,
            accuracy=percent(accuracy),
            share=percent(share),
            label=study.table.classes[int(masses.argmax())],
        )


def _clipped(study: Study, name: str) -> Iterator[Finding]:
    predictor, positive = study.predictors[name], study.table.positive
    if positive is not None:
        lowest, highest = study.sample.ranking(by_score, predictor, positive, EVERYONE).extent
        if min(lowest, 1 - highest) >= CLIP:
            return

    def counted(view: View) -> Floats:
        clipped, count = view.rows(predictor).probability_of_truth < CLIP, view.block.count
        return np.array([np.count_nonzero(clipped) if count is None else count[clipped].sum()], np.float64)

    if rows := run(study.sample.add(counted))[0]:
        yield finding(
            "clipped",
            "{model} gave the true class a probability of 0 in {rows} of the rows; log loss counts each as 36 "
            "instead of infinity.",
            model=name,
            rows=shown(rows),
        )


def _crowded_bin(study: Study, name: str) -> Iterator[Finding]:
    predictor, positive = study.predictors[name], study.table.positive

    def in_tenths(view: View) -> Floats:
        stated, _ = view.rows(predictor, positive).claim
        mass = np.ones(len(stated)) if view.mass is None else view.mass
        return totals_by(bins(stated, np.arange(1, 10) / 10, closed_left=True), mass, 10)

    masses = run(study.sample.add(in_tenths))
    if (share := masses.max() / masses.sum()) >= _CROWDED_BIN - 1e-12:
        yield finding(
            "crowded_bin",
            "{share} of the probabilities of {model} fall in one bin of the ECE, {lower} to {upper}, where errors "
            "cancel: a low ECE does not show that they are calibrated.",
            model=name,
            share=percent(share),
            lower=shown(masses.argmax() / 10),
            upper=shown((masses.argmax() + 1) / 10),
        )


def _miscalibrated(name: str, slope: Estimate | None, intercept: Estimate | None) -> Iterator[Finding]:
    def off(estimate: Estimate | None, ideal: float, margin: float) -> dict[str, str]:
        if estimate is None or estimate.value is None or estimate.lower is None or estimate.upper is None:
            return {}
        if estimate.lower <= ideal + margin and estimate.upper >= ideal - margin:
            return {}
        return {"value": shown(estimate.value), "lower": shown(estimate.lower), "upper": shown(estimate.upper)}

    if values := off(slope, 1, _SLOPE_MARGIN):
        yield finding(
            "miscalibrated",
            "The probabilities of {model} are miscalibrated: the slope is {value} ({lower} to {upper}), and 1 is "
            "ideal.",
            model=name,
            **values,
        )
    elif values := off(intercept, 0, _INTERCEPT_MARGIN):
        yield finding(
            "miscalibrated",
            "The probabilities of {model} are miscalibrated: the intercept is {value} ({lower} to {upper}), and 0 is "
            "ideal.",
            model=name,
            **values,
        )
