"""What a change to a spec is. Pairs the rules of two specs, and judges how each one changed."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from typing import Literal

from msgspec import Struct

from evalspec.language.changes.meanings import Meanings, Trend
from evalspec.language.expressions import references
from evalspec.language.spec import Formula, Requirement, Spec

Effect = Literal["none", "harder", "unsure", "easier"]  # on passing

_STRENGTH = {"unless disproved": 0, "plain": 1, "with confidence": 2}
_OF_TREND: dict[Trend, Effect] = {1: "easier", 0: "none", -1: "harder", None: "unsure"}


class Change(Struct, frozen=True):
    text: str
    easier: bool  # also when it only may be


def change(text: str, effect: Effect) -> Change:
    return Change(f"{text} (may be easier to pass)" if effect == "unsure" else text, effect in ("unsure", "easier"))


class _Rule(Struct, frozen=True):
    source: Requirement
    formulas: dict[str, Formula]
    test: int  # the meaning of its comparison
    shape: int
    sides: frozenset[int]  # their shapes, whichever way round
    within: frozenset[tuple[str, str]]
    each: frozenset[str | None]  # None stands for the class
    having: int | None

    @property
    def text(self) -> str:
        return f"{'require' if self.source.level == 'require' else 'warn unless'} {self.source.text}"

    @property
    def demand(self) -> Hashable:
        return self.test, self.within, self.each, self.having, self.source.evidence


# From the closest likeness to the loosest. Each old rule is held against one new rule, so a poor match can only
# raise a false alarm, never hide a rule that got easier.
_LIKENESSES: tuple[Callable[[_Rule], Hashable], ...] = (
    lambda rule: (rule.demand, rule.source.level),
    lambda rule: (rule.shape, rule.within, rule.each, rule.source.level),
    lambda rule: rule.demand,
    lambda rule: (rule.shape, rule.within, rule.each),
    lambda rule: (rule.source.text, rule.source.level),
    lambda rule: rule.shape,
    lambda rule: rule.sides,
)


def rule_changes(old: Spec, new: Spec, meanings: Meanings) -> Iterator[Change]:
    olds, news = _rules(old, meanings), dict(enumerate(_rules(new, meanings)))
    partners: dict[int, _Rule] = {}
    for likeness in _LIKENESSES:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, rule in news.items():
            waiting[likeness(rule)].append(index)
        for index, rule in enumerate(olds):
            if index not in partners and (alike := waiting.get(likeness(rule))):
                partners[index] = news.pop(alike.popleft())
    for index, rule in enumerate(olds):
        if index in partners:
            yield from _compare(rule, partners[index], meanings)
        else:
            yield change(f"rule dropped: {rule.text}", "easier" if rule.source.level == "require" else "none")
    for rule in news.values():
        yield change(f"rule added: {rule.text}", "harder" if rule.source.level == "require" else "none")


def _rules(spec: Spec, meanings: Meanings) -> list[_Rule]:
    """A rule that is given twice counts once."""
    found: dict[Hashable, _Rule] = {}
    for source in spec.requirements:
        sides = [meanings.of(side, spec.formulas) for side in (source.left, source.right)]
        test = meanings.operation(source.operator, sides)
        rule = _Rule(
            source,
            spec.formulas,
            test,
            meanings.shape(test),
            frozenset(map(meanings.shape, sides)),
            frozenset((column.name, label.text) for column, label in source.within),
            frozenset([None] if source.each_class else [column.name for column in source.each]),
            meanings.of(source.having.expression, spec.formulas) if source.having else None,
        )
        found.setdefault((rule.demand, source.level), rule)
    return list(found.values())


def _compare(old: _Rule, new: _Rule, meanings: Meanings) -> Iterator[Change]:
    if aspects := list(_aspects(old, new, meanings)):
        effects = {effect for _, effect in aspects}
        effect: Effect = effects.pop() if len(effects) == 1 else "unsure"
        if old.source.level != new.source.level:
            effect = "easier" if old.source.level == "require" else "harder"
        elif old.source.level == "warn":
            effect = "none"
        texts = f"{old.text} -> {new.text}" if old.text != new.text else f"{old.text}, through a custom metric"
        yield change(f"rule {' and '.join(dict.fromkeys(word for word, _ in aspects))}: {texts}", effect)
    if old.source.because != new.source.because:
        yield change(f'reason changed: {new.text} because "{new.source.because or ""}"', "none")


def _aspects(old: _Rule, new: _Rule, meanings: Meanings) -> Iterator[tuple[str, Effect]]:
    if old.source.level != new.source.level:
        yield ("turned into a warning", "easier") if new.source.level == "warn" else ("made binding", "harder")
    if old.test != new.test:
        effect = _OF_TREND[meanings.trend(old.test, new.test)]
        yield {"easier": "loosened", "harder": "tightened"}.get(effect, "changed"), effect
    if strength := _STRENGTH[new.source.evidence] - _STRENGTH[old.source.evidence]:
        yield ("loosened", "easier") if strength < 0 else ("tightened", "harder")
    if (old.within, old.each) != (new.within, new.each):
        is_narrowed = old.within <= new.within and old.each >= new.each
        yield ("narrowed" if is_narrowed else "moved to other rows"), "unsure"
    if old.having != new.having:
        yield _of_having(old, new, meanings)


def _of_having(old: _Rule, new: _Rule, meanings: Meanings) -> tuple[str, Effect]:
    kept: Trend = -1 if old.having is None else 1 if new.having is None else meanings.trend(old.having, new.having)
    if kept == -1:
        return "narrowed", "easier"
    if kept == 1:  # more slices also move the extremes, and widen the intervals of `unless disproved`
        scopes = {ref.scope for ref in references((new.source.left, new.source.right), new.formulas)}
        has_side_effects = new.source.evidence == "unless disproved" or scopes & {"highest", "lowest"}
        return "widened", "unsure" if has_side_effects else "harder"
    return "moved to other slices", "unsure"
