"""What a verdict does not cover, in the same words for every output."""

from collections.abc import Iterator, Sequence

from evalspec.messages import translatable
from evalspec.record.types import Check, Results
from evalspec.report.numbers import amount, percent
from evalspec.report.rules import by_rule
from evalspec.report.wording import Translate

_MOST_LINES = 4


def skipped(results: Results, translate: Translate = str) -> list[str]:
    """A few lines: the absent `previous` record, and then what each rule skipped, requirements first."""
    rules: dict[str, list[str]] = {}  # those that skipped the same share a line
    for checks in sorted(by_rule(results).values(), key=lambda checks: checks[0].level != "require"):
        for what in skipped_by_rule(checks, translate):
            rules.setdefault(what, []).append(str(checks[0].rule + 1))
    one, several = translatable("rule {numbers} skipped {what}"), translatable("rules {numbers} skipped {what}")
    lines = [
        translate(one if len(numbers) == 1 else several).format(numbers=", ".join(numbers), what=what)
        for what, numbers in rules.items()
    ]
    if rest := [number for numbers in list(rules.values())[_MOST_LINES:] for number in numbers]:
        more = translatable("more was skipped in these rules: {numbers}")
        lines[_MOST_LINES:] = [translate(more).format(numbers=", ".join(dict.fromkeys(rest)))]
    return absent_record(results, translate) + lines


def absent_record(results: Results, translate: Translate = str) -> list[str]:
    path = results.provenance.absent_previous
    message = translatable('the previous record "{path}" does not exist')
    return [] if path is None else [translate(message).format(path=path)]


def skipped_by_rule(checks: Sequence[Check], translate: Translate = str) -> list[str]:
    """As in "40 of 41 slices, with 80% of the rows": once, or for each model if they differ."""
    by_model: dict[str | None, list[Check]] = {}
    for check in checks:
        by_model.setdefault(check.model, []).append(check)
    found = {model: what for model, own in by_model.items() for what in _share_skipped(own, translate)}
    if len(found) == len(by_model) and len(set(found.values())) == 1:
        return [*set(found.values())]
    return [f"{what} ({model})" for model, what in found.items()]


def _share_skipped(checks: list[Check], translate: Translate) -> Iterator[str]:
    """A rule that was skipped whole, or left with nothing to check, says so in its own status."""
    left_out = [check for check in checks if check.status == "skipped"]
    if not left_out or all(check.status == "skipped" or not check.difference for check in checks):
        return
    is_of_classes = left_out[0].class_ is not None
    what = translatable("{some} of {all} classes") if is_of_classes else translatable("{some} of {all} slices")
    text = translate(what).format(some=amount(len(left_out)), all=amount(len(checks)))
    rows = sum(check.rows or 0 for check in left_out)
    if rows and all(check.rows is not None for check in checks):
        share = percent(rows / sum(check.rows or 0 for check in checks)).replace(".0%", "%")
        text = translate(translatable("{what}, with {share} of the rows")).format(what=text, share=share)
    yield text
