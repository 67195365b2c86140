"""How much of the squared error a few rows make."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import EVERYONE
from evalspec.metrics.of_numbers import by_error, squared_error
from evalspec.metrics.passes import run
from evalspec.metrics.ranking import Cells
from evalspec.metrics.rows import Predictor
from evalspec.metrics.sample import Sample
from evalspec.metrics.sums import SumFormula


def share_of_largest_errors(sample: Sample, model: Predictor, rows: float, beyond: float) -> float | None:
    """The share of the squared error that the worst `rows` (a share) make, if it is more than `beyond`."""
    terms = squared_error, lambda own: np.square(squared_error(own))
    kurtosis = SumFormula(terms, lambda total, squares, fourths: total * fourths / (squares * squares))
    if not rows * run(kurtosis(sample, Part("", model))).value[0] > beyond**2:
        return None  # by the Cauchy–Schwarz inequality, which saves sorting

    def squares(cells: Cells) -> Floats:
        room = rows * cells.all_positives - (cells.tp - cells.positives)
        return np.array(
            [np.sum(mass * cells.score**2) for mass in (np.clip(room, 0, cells.positives), cells.positives)]
        )

    worst, whole = run(sample.ranking(by_error, model, None, EVERYONE).add(squares))
    return float(worst / whole) if worst > beyond * whole else None
