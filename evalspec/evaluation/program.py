"""A metric expression, flattened into steps over its distinct terms."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from msgspec import Struct

from evalspec.arrays import Floats, Mask
from evalspec.metrics.traced import Traced

# A condition is 1 when true, 0 when false and a half when a side is undefined, so `and` is the least and `or` the most.
_UNKNOWN = 0.5


def difference(left: Floats, right: Floats) -> Floats:
    """Left minus right; 0 where they agree to 12 significant digits."""
    gap = left - right
    return np.where(np.abs(gap) <= 1e-12 * np.maximum(np.abs(left), np.abs(right)), 0.0, gap)


COMPARISONS: dict[str, Callable[[Floats, float], Mask]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _least(a: Traced, b: Traced) -> Traced:
    return a.where(~(a.value > b.value) & ~np.isnan(b.value), b)


def _most(a: Traced, b: Traced) -> Traced:
    return -_least(-a, -b)


_BINARY: dict[str, Callable[[Traced, Traced], Traced]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": _least,
    "max": _most,
    "and": _least,
    "or": _most,
}
_UNARY: dict[str, Callable[[Traced], Traced]] = {
    "negate": operator.neg,
    "abs": abs,
    "sqrt": Traced.sqrt,
    "not": lambda condition: 1 - condition,
}


class Step(Struct, frozen=True):
    operator: str  # or "term" or "number"
    operands: tuple[int, ...] = ()  # earlier steps; for a term, its position
    number: float = 0.0


class Program:
    """Equal steps are kept once, so custom metrics that use one another cost no more than their text."""

    def __init__(self) -> None:
        self.steps: dict[Step, int] = {}

    def add(self, step: Step) -> int:
        return self.steps.setdefault(step, len(self.steps))

    def run(self, terms: Sequence[Traced], result: int, size: int) -> Traced:
        done: list[Traced] = []
        for step in list(self.steps)[: result + 1]:
            if step.operator == "term":
                done.append(terms[step.operands[0]])
            elif step.operator == "number":
                done.append(Traced(np.full(size, step.number)))
            else:
                done.append(_apply(step.operator, [done[operand] for operand in step.operands]))
        return done[result]

    def sole_ratio(self) -> tuple[int, int] | None:
        """The two terms whose quotient is all that the program scales and shifts, if that is its form."""
        steps = list(self.steps)
        varying = {index for index, step in enumerate(steps) if step.operator == "term"}
        ratio = None
        for index, step in enumerate(steps):
            moving = [] if step.operator == "term" else [operand for operand in step.operands if operand in varying]
            terms = [steps[operand].operands[0] for operand in moving if steps[operand].operator == "term"]
            if step.operator == "/" and len(set(terms)) == 2 and ratio is None:
                ratio = terms[0], terms[1]
            elif terms or len(moving) > 1 or (moving and not _is_linear(step, moving[0])):
                return None
            if moving:
                varying.add(index)
        return ratio


def _is_linear(step: Step, operand: int) -> bool:
    return step.operator in ("+", "-", "*", "negate") or (step.operator == "/" and step.operands[0] == operand)


def _apply(name: str, operands: list[Traced]) -> Traced:
    if name in COMPARISONS:
        gap = difference(operands[0].value, operands[1].value)
        return Traced(np.where(np.isnan(gap), _UNKNOWN, COMPARISONS[name](gap, 0.0)))
    result = _UNARY[name](operands[0]) if name in _UNARY else reduce(_BINARY[name], operands)
    overflowed = np.isinf(result.value)
    return result.where(~overflowed, np.nan) if overflowed.any() else result
