"""The highest or lowest of several estimates, and how sure it is."""

import numpy as np

from evalspec.arrays import Codes, Floats, Mask
from evalspec.evaluation.expressions.program import difference
from evalspec.metrics.intervals.single import Estimates


class Extreme:
    """Among the `known` rivals. With a `sign` of -1 all numbers are mirrored, so that the lowest is the highest.

    In the methods, `own` gives for each check the rival that it is about.
    """

    def __init__(self, rivals: Estimates, known: Mask, sign: int) -> None:
        self._rivals, self._known, self._sign = rivals, known, sign
        self._value = sign * rivals.value
        self._lower, self._upper = (rivals.lower, rivals.upper) if sign > 0 else (-rivals.upper, -rivals.lower)
        self._top = self._value[known].max()
        self._reach = np.fmax.reduce(self._upper[known])  # any of them may truly be the extreme
        self._tied = known & (difference(self._value, self._top) == 0)
        self.holder = int(self._tied.argmax())
        self.is_tied = bool(self._tied.sum() > 1)

    def of_ties(self, size: int) -> Estimates:
        """An interval that covers those of all the tied, so that their names and order decide nothing."""
        ends = self._sign * np.array([np.fmin.reduce(self._lower[self._tied]), self._reach])
        error = np.fmax.reduce(self._rivals.standard_error[self._tied])
        fields = self._sign * self._top, ends.min(), ends.max(), error, np.inf
        return Estimates(*(np.full(size, field) for field in fields))

    def doubt(self, own: Codes) -> Estimates | None:
        """A term of 0 that takes the holder's interval as far as any rival's, or None if that changes nothing.

        Where a rival has no value, or no interval, so has the extreme in that rival's check.
        """
        margins = self._reach - self._top, self._upper[self.holder] - self._top
        further = np.sqrt(margins[0] ** 2 - margins[1] ** 2) if margins[0] > margins[1] and not self.is_tied else 0.0
        zero = np.where(np.isnan(self._value[own]), np.nan, 0.0)
        ends = np.where(self._known[own] & np.isnan(self._upper[own]), np.nan, [zero, zero + self._sign * further])
        return Estimates(zero, ends.min(axis=0), ends.max(axis=0), zero, zero + np.inf) if ends.any() else None

    def if_overtaken(self, own: Codes) -> Floats:
        """For the holder's check, how far beyond the holder a rival may be. For the others, the extreme as it is.

        Held against the extreme, the holder is held against itself, which alone would leave no doubt.
        """
        others = self._known & ~self._tied
        reaches = self._value + np.hypot(self._top - self._lower[self.holder], self._upper - self._value)
        beyond = np.fmax.reduce(reaches[others], initial=self._top)
        return np.asarray(self._sign * np.where(own == self.holder, beyond, self._top))
