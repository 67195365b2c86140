"""The same answer for every row: the largest class, or the mean."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes
from evalspec.learners.examples import Answers, Column, Examples, Subset, likeliest


class Constant(Struct, frozen=True):
    value: int | float
    score: float | None = None

    def answer(self, columns: Sequence[Column], rows: Codes, *, probabilities: bool = True) -> Answers:
        return Answers(np.full(len(rows), self.value), None if self.score is None else np.full(len(rows), self.score))


def fit_majority(examples: Examples, sample: Subset) -> Constant:
    """The score is the positive class's share."""
    target, mass = examples.target[sample.rows], sample.mass(examples.weight)
    if not examples.classes:
        return Constant(float(target[0] + np.average(target - target[0], weights=mass)))
    shares = np.bincount(target, mass, examples.classes) / sample.size
    score = None if examples.positive is None else float(shares[examples.positive])
    return Constant(int(likeliest(shares[None, :])[0]), score)
