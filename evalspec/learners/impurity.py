"""Entropy, Gini and variance, in one form.

The purity of some rows is `purity(sum of term(class mass), mass)`, and a test's gain is the purity of its
branches less that of their union, over the node's mass. Variance has a single "class": the sum of deviations.
Masses are whole numbers here.
"""

from typing import Literal

import numpy as np

from evalspec.arrays import Array, Floats

Measure = Literal["entropy", "gini", "variance"]

TINY = 1e-300


def x_log_x(mass: Array) -> Floats:
    mass = np.maximum(mass, TINY)
    product: Floats = np.log2(mass)
    product *= mass
    return product


class Purity:
    def __init__(self, measure: Measure, table: Floats | None = None) -> None:
        """`table` holds `x_log_x` of every mass that can occur, when all are small whole numbers."""
        self.measure = measure
        self.table = table

    def x_log_x(self, mass: Array) -> Floats:
        return x_log_x(mass) if self.table is None else self.table.take(mass)

    def term(self, mass: Array) -> Floats:
        if self.measure == "entropy":
            return self.x_log_x(mass)
        square: Floats = np.square(mass, dtype=np.float64)
        return square

    def of(self, terms: Floats, mass: Array) -> Floats:
        purity: Floats = terms - self.x_log_x(mass) if self.measure == "entropy" else terms / np.maximum(mass, 1)
        return purity
