"""A record's checks, gathered into the rules that they belong to."""

from collections.abc import Iterable

from evalspec.record import Check, Results, Status

FAILING: tuple[Status, ...] = ("fail", "undefined", "inconclusive")
WORST_FIRST: tuple[Status, ...] = (*FAILING, "pass", "skipped")


def by_rule(results: Results) -> dict[int, list[Check]]:
    rules: dict[int, list[Check]] = {}
    for check in results.requirements:
        rules.setdefault(check.rule, []).append(check)
    return rules


def status_of(checks: Iterable[Check]) -> Status:
    """The worst status among one rule's checks."""
    return min({check.status for check in checks}, key=WORST_FIRST.index, default="skipped")


def rule_text(check: Check) -> str:
    return f"{'require' if check.level == 'require' else 'warn unless'} {check.text}"
