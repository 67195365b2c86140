"""What the report plots for a classifier, thinned to what the eye can tell apart."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.evaluation.estimates import amount, number, recorded
from evalspec.evaluation.formulas import Context, tabulate
from evalspec.evaluation.study import Study, builtin
from evalspec.metrics.confusion import ROWS
from evalspec.metrics.groups import EVERYONE
from evalspec.metrics.order import by_score
from evalspec.metrics.passes import Job, done, run, together
from evalspec.metrics.ranking import Cells, Ranking
from evalspec.metrics.reliability import reliability
from evalspec.metrics.sample import MOST_CLASS_CURVES
from evalspec.record import (
    Calibration,
    CalibrationBin,
    Curves,
    DecisionCurve,
    Histogram,
    OperatingPoint,
    Thresholds,
)

_POINTS = 60
_HISTOGRAM_BINS = 20
_ROWS_IN_A_BIN = 15


def rounded(values: Iterable[float]) -> list[float]:
    """Six digits are more than a plot shows, and keep the record small."""
    return [float(f"{value:.6g}") + 0.0 for value in values]


def classifier_curves(study: Study, model: str) -> Curves | None:
    if not study.gives(model, "roc_auc"):
        return None
    predictor, classes, positive = study.predictors[model], study.table.classes, study.table.positive
    sign = -1.0 if predictor.lower_is_positive else 1.0
    calibration = _calibration(study, model) if predictor.is_probability else None
    if positive is None:
        few = range(len(classes) if len(classes) <= MOST_CLASS_CURVES else 0)
        rankings = [study.sample.ranking(by_score, predictor, label, EVERYONE) for label in few]
        found = run(together(_thresholds(ranking, sign, _POINTS // 2) for ranking in rankings))
        return Curves(by_class={classes[i]: own for i, own in enumerate(found) if own}, calibration=calibration)
    ranking = study.sample.ranking(by_score, predictor, positive, EVERYONE)
    point = None
    if study.gives(model, "recall"):
        parts = [study.part(builtin(name), model, EVERYONE) for name in ("recall", "fpr", "precision")]
        point = OperatingPoint(*(number(value[0]) for value in study.measurer.values(parts)))
    names = classes[positive], classes[1 - positive]
    wants_decision = predictor.is_probability and "decision" in study.spec.report.curves
    jobs: list[Job[Any]] = [
        _thresholds(ranking, sign, _POINTS),
        _histogram(ranking, sign, names, predictor.is_probability),
        _decision(ranking) if wants_decision else done(None),
    ]
    thresholds, scores, decision = run(together(jobs))
    return Curves(thresholds, operating_point=point, scores=scores, calibration=calibration, decision=decision)


def _thresholds(ranking: Ranking, sign: float, points: int) -> Job[Thresholds | None]:
    """Points evenly spaced along the ROC curve and along the scores, and denser among the top rows."""
    positives, negatives = float(ranking.positives[0]), float(ranking.negatives[0])
    if not (positives and negatives):
        return None
    lowest, highest = ranking.extent
    along = np.linspace(0, 2, points + 1)[1:-1] - 1e-12
    top = (positives + negatives) * 0.6 ** np.arange(1, points // 3)
    even = np.linspace(lowest / 2, highest / 2, points // 2)[1:-1] * 2

    def chosen(cells: Cells) -> Floats:
        places: list[Codes] = [
            (cells.tp / positives + cells.fp / negatives).searchsorted(along),
            cells.selected.searchsorted(top),
            (-cells.score).searchsorted(-even),
            np.array([0, len(cells.score) - 1]),
        ]
        at = np.concatenate(places)
        reached = np.array([side.take(at, mode="clip") for side in (cells.score, cells.tp, cells.fp)])
        return np.where(at < len(cells.score), reached, np.nan)

    by_stretch = np.array((yield from ranking.ask(chosen)))
    first = (~np.isnan(by_stretch[:, 0])).argmax(axis=0)  # each point comes from the first stretch that reaches it
    first[-1] = len(by_stretch) - 1
    score, tp, fp = by_stretch[first, :, np.arange(len(first))].T
    _, order = np.unique(-score, return_index=True)
    score, tp, fp = score[order], tp[order], fp[order]
    rates = tp / positives, fp / negatives, tp / (tp + fp), 2 * tp / (tp + fp + positives)
    return Thresholds((sign * score + 0.0).tolist(), *map(rounded, (*rates, (tp + fp) / (positives + negatives))))


def _histogram(ranking: Ranking, sign: float, names: tuple[str, str], is_probability: bool) -> Job[Histogram | None]:
    lowest, highest = ranking.extent
    if is_probability and (highest - lowest > 0.5 or highest == lowest):
        lowest, highest = 0.0, 1.0
    steps = np.arange(_HISTOGRAM_BINS + 1) / _HISTOGRAM_BINS  # divided, so that an edge of 0.7 is the number 0.7
    edges = lowest * (1 - steps) + highest * steps
    if not (np.diff(edges) > 0).all():
        return None
    above = yield from ranking.selected_at(edges[:-1])
    masses = -np.diff(above, append=0)
    step = int(sign)
    shares = {name: rounded(mass[::step] / mass.sum()) for name, mass in zip(names, masses, strict=True) if mass.any()}
    return Histogram((sign * edges[::step] + 0.0).tolist(), shares)


def _decision(ranking: Ranking) -> Job[DecisionCurve]:
    """Net benefit: Vickers and Elkin (2006)."""
    thresholds = np.arange(1, 100) / 100
    tp, fp = yield from ranking.selected_at(thresholds)
    odds, total = thresholds / (1 - thresholds), ranking.positives + ranking.negatives
    benefits = (tp - fp * odds) / total, (ranking.positives - ranking.negatives * odds) / total
    return DecisionCurve(thresholds.tolist(), *map(rounded, benefits))


def _calibration(study: Study, model: str) -> Calibration:
    rows = float(study.sample.census(EVERYONE).totals[ROWS, 0])
    count = int(np.clip(rows // _ROWS_IN_A_BIN, 2, 10))
    stated, observed, sizes = reliability(study.sample, study.predictors[model], count, study.spec.confidence)
    estimates = recorded(observed, [""] * len(sizes))
    found = [CalibrationBin(float(p), seen, amount(n)) for p, seen, n in zip(stated, estimates, sizes, strict=True)]
    if study.table.positive is None:
        return Calibration(found)
    line = {name: builtin(f"calibration_{name}") for name in ("slope", "intercept")}
    [fitted] = tabulate(study, line, Context(model, study.slicing()))
    return Calibration(found, **fitted)
