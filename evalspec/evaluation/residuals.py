"""What the report plots for a regression, in bins."""

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats
from evalspec.evaluation.curves import rounded
from evalspec.evaluation.estimates import amount
from evalspec.evaluation.study import Study
from evalspec.metrics.passes import run
from evalspec.metrics.rows import View
from evalspec.record import Curves, Density, Histogram

_BINS = 40


class _Axis(Struct, frozen=True):
    lowest: float
    highest: float

    @classmethod
    def spanning(cls, lowest: float, highest: float) -> "_Axis":
        margin = max(abs(lowest) / 10, 0.5) if highest - lowest <= 1e-13 * abs(lowest) else 0.0
        return cls(float(lowest - margin), float(highest + margin))

    @property
    def edges(self) -> list[float]:
        return [float(edge) for edge in np.linspace(self.lowest, self.highest, _BINS + 1)]

    def bins(self, values: Floats) -> Codes:
        scaled = values - self.lowest
        scaled *= _BINS * (1 - 1e-12) / (self.highest - self.lowest)
        return scaled.astype(np.int16)


def regression_curves(study: Study, model: str) -> Curves | None:
    predictor = study.predictors[model]

    def extents(view: View) -> list[tuple[float, float]]:
        rows = view.rows(predictor)
        return [(values.min(), values.max()) for values in (rows.true_number, rows.predicted_number, rows.error)]

    found = np.array(run(study.sample.ask(extents)))
    lowest, highest = found[..., 0].min(axis=0), found[..., 1].max(axis=0)
    if not (np.abs(found) < 1e300).all() or ((highest > lowest) & (highest - lowest < 1e-300)).any():
        return None
    value_axis, error_axis = _Axis.spanning(min(lowest[:2]), max(highest[:2])), _Axis.spanning(lowest[2], highest[2])

    def binned(view: View) -> Floats:
        rows = view.rows(predictor)
        prediction = value_axis.bins(rows.predicted_number)
        places = (
            value_axis.bins(rows.true_number) * _BINS + prediction,
            prediction * _BINS + error_axis.bins(rows.error),
        )
        return np.array([np.bincount(place, view.mass, _BINS * _BINS) for place in places], np.float64)

    predicted, residuals = run(study.sample.add(binned)).reshape(2, _BINS, _BINS)
    return Curves(
        predicted=Density(value_axis.edges, value_axis.edges, _cells(predicted)),
        residuals=Density(value_axis.edges, error_axis.edges, _cells(residuals)),
        errors=Histogram(error_axis.edges, {"all": rounded(residuals.sum(axis=0) / residuals.sum())}),
    )


def _cells(grid: Floats) -> list[tuple[int, int, int | float]]:
    filled = np.argwhere(grid).tolist()
    return [(x, y, amount(mass)) for (x, y), mass in zip(filled, rounded(grid[grid != 0]), strict=True)]
