"""The same answer for every row: the largest class, or the mean."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes
from evalspec.learners.examples import Answers, Column, Examples, Subset, is_nominal, likeliest


class Constant(Struct, frozen=True):
    value: int | float
    margin: float | None = None

    def answer(self, columns: Sequence[Column], rows: Codes, *, scores: bool = True) -> Answers:
        margin = np.full(len(rows), self.margin) if scores and self.margin is not None else None
        return Answers(np.full(len(rows), self.value), margin=margin)


def fit_majority(examples: Examples, subset: Subset) -> Constant:
    target, mass = examples.target[subset.rows], subset.mass(examples.weight)
    if not is_nominal(target):
        return Constant(float(target[0] + np.average(target - target[0], weights=mass)))
    shares = np.bincount(target, mass, examples.classes) / subset.size
    return Constant(int(likeliest(shares[None, :])[0]))
