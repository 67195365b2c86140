"""Features as small integers, worked out once for all folds."""

from collections.abc import Iterator

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.learners.examples import Examples, is_nominal
from evalspec.learners.parallel import in_parallel
from evalspec.runs import lengths_of, sorted_numbers, starts_of

FEW_VALUES = 256


class Coded:
    """Code 0 is missing. A label is its own code plus 1; a number is its rank among the distinct values, from 1."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.rows = len(examples.target)
        self.features = len(examples.columns)
        self.nominal = np.array([is_nominal(column) for column in examples.columns], dtype=bool)
        self.codes = np.empty((self.features, self.rows), dtype=np.int32)
        self._holders = in_parallel(self._code, range(self.features), self.codes.size)
        self.space = self.codes.max(axis=1).astype(np.intp) + 1
        self.codes = self.codes.astype(np.min_scalar_type(-self.space.max()), copy=False)
        self.gaps = np.array([self.rows - np.count_nonzero(codes) for codes in self.codes])  # rows with no value

    @property
    def cells(self) -> int:
        """Roughly, the size of one tree's level. A row with a gap goes down every branch of that feature's test."""
        entries = self.rows + int(np.sum(self.gaps * np.where(self.nominal, self.space - 1, 1)))
        return entries * max(self.features, 10)  # an entry itself weighs about as much as ten features

    def _code(self, feature: int) -> Codes:
        """Fill in a feature's codes, and return a row that holds each of its distinct numbers."""
        column, codes = self.examples.columns[feature], self.codes[feature]
        if self.nominal[feature]:
            np.add(column, 1, out=codes, dtype=np.int32, casting="unsafe")
            return np.empty(0, dtype=np.int32)
        order, values = sorted_numbers(column)
        if len(order) < self.rows:
            codes[:] = 0
        starts = starts_of(values)
        codes[order] = np.arange(1, len(starts) + 1, dtype=np.int32).repeat(lengths_of(starts, len(order)))
        holders: Codes = order[starts].astype(np.int32)
        return holders

    def take(self, features: Codes, rows: Codes) -> Codes:
        """The codes, as features × rows."""
        if len(rows) < 500:
            return self.codes[features[:, None], rows]
        codes = np.empty((len(features), len(rows)), dtype=self.codes.dtype)
        for feature, line in zip(features, codes, strict=True):
            self.codes[feature].take(rows, out=line, mode="clip")  # the default mode copies twice
        return codes

    def values(self, feature: int, codes: Codes) -> Floats:
        """The numbers that these codes of a numeric feature stand for."""
        values: Floats = self.examples.columns[feature][self._holders[feature][codes - 1]]
        return values

    def alike(self) -> Iterator[Codes]:
        """Groups of features that can be searched in one pass, the cheapest first."""
        kind = 2 * self.nominal + (self.space > FEW_VALUES)
        return (group for which in (2, 3, 0, 1) if len(group := (kind == which).nonzero()[0]))
