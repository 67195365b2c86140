"""Says when a PSI that is near or over a rule's limit is no more than two samples of one distribution give."""

from collections.abc import Iterator, Sequence

from evalspec.evaluation.evaluator import Evaluator
from evalspec.language.expressions import references
from evalspec.messages import translatable
from evalspec.record.estimates import shown
from evalspec.record.types import Check, Finding, finding

_NEAR = 0.8  # of the limit
_IN_ONE = translatable(
    "In the rule “{rule}”, a PSI of {psi} is no more than chance gives with these rows and bins, so it is no proof of "
    "a shift."
)
_IN_SEVERAL = translatable(
    "In {count} checks of the rule “{rule}”, a PSI of up to {psi} is no more than chance gives with these rows and "
    "bins, so it is no proof of a shift."
)


def chance_shifts(evaluator: Evaluator, checks: Sequence[Check]) -> Iterator[Finding]:
    """One finding for each rule and model, unless its slices have one already. Unmet rules come first."""
    explained: dict[tuple[int, str | None, str], list[tuple[Check, float]]] = {}
    sides = [_psi_sides(evaluator, position) for position in range(len(evaluator.spec.requirements))]
    for check in checks:
        if not any(sides[check.rule]) or (all(sides[check.rule]) and check.status == "pass"):
            continue
        psi, limit = (check.left, check.right) if sides[check.rule][0] else (check.right, check.left)
        if psi is None or limit is None or not psi.value or psi.lower is None or limit.value is None:
            continue
        if psi.value >= _NEAR * limit.value and psi.lower <= 1e-9 * psi.value:
            explained.setdefault((check.rule, check.model, check.text), []).append((check, psi.value))
    said: set[frozenset[tuple[str, str | None]]] = set()
    for key in sorted(explained, key=lambda key: all(check.status == "pass" for check, _ in explained[key])):
        slices = {frozenset((check.by or {}).items()) for check, _ in explained[key]}
        if slices <= said:
            continue
        said |= slices
        (_, model, rule), own = key, [psi for _, psi in explained[key]]
        values = {"rule": rule} | ({"count": shown(len(own))} if len(own) > 1 else {}) | {"psi": shown(max(own))}
        yield finding("chance", _IN_SEVERAL if len(own) > 1 else _IN_ONE, model=model, **values)


def _psi_sides(evaluator: Evaluator, position: int) -> list[bool]:
    """Whether the left side of a rule, and the right, is made of PSIs alone."""
    rule = evaluator.spec.requirements[position]
    return [
        {ref.metric for ref in references(side, evaluator.spec.formulas)} == {"psi"} for side in (rule.left, rule.right)
    ]
