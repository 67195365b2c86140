"""Intervals of formulas that bend (`abs`, `min`, `max`) or divide, where one side says nothing of the other."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats
from evalspec.evaluation.expressions.program import BENDS, Program
from evalspec.metrics.formulas.autodiff import Traced
from evalspec.metrics.intervals.single import Estimates


@np.errstate(all="ignore")
def around_bends(program: Program, result: int, terms: list[Floats], linear: Callable[[int], Estimates]) -> Estimates:
    """A bend takes its interval from its operands' ends, and the formula around it is tried at both of its ends.

    `terms` are the terms' values, and `linear` gives any step's estimates as if nothing in it bent.
    """
    steps, inputs = list(program.steps), [Traced(value) for value in terms]
    found: dict[int, Estimates] = {}

    def of_step(index: int) -> Estimates:
        if index not in found:
            plain, step = linear(index), steps[index]
            lower, upper = of_bend(step.operator, step.operands) if step.operator in BENDS else around(index, plain)
            found[index] = replace(plain, lower=np.minimum(lower, plain.value), upper=np.maximum(upper, plain.value))
        return found[index]

    def of_bend(operator: str, operands: tuple[int, ...]) -> tuple[Floats, Floats]:
        lowers, uppers = np.array([(of_step(own).lower, of_step(own).upper) for own in operands]).swapaxes(0, 1)
        if operator == "abs":
            return np.maximum(np.maximum(lowers[0], -uppers[0]), 0), np.maximum(uppers[0], -lowers[0])
        extreme = np.min if operator == "min" else np.max
        return extreme(lowers, axis=0), extreme(uppers, axis=0)

    def around(index: int, plain: Estimates) -> tuple[Floats, Floats]:
        sources = program.sources(index)
        bends = [source for source in sources if steps[source].operator in BENDS]
        ends = [] if len(sources) == len(bends) == 1 else [plain.lower, plain.upper]
        for bend in bends:
            for end in (of_step(bend).lower, of_step(bend).upper):
                ends.append(program.run(inputs, index, len(plain.value), {bend: Traced(end)}).value)
        return np.min(ends, axis=0), np.max(ends, axis=0)

    whole = of_step(result)
    for divisor in map(of_step, program.divisors()):  # one that may be 0 bounds nothing, unless it cancels
        may_vanish = (divisor.lower <= 0) & (divisor.upper >= 0) & (whole.lower < whole.upper)
        lower, upper = np.where(may_vanish, np.nan, [whole.lower, whole.upper])
        whole = replace(whole, lower=lower, upper=upper)
    return whole
