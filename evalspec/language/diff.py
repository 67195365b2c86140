"""`evalspec diff`: what two specs say differently, and whether that makes the new one easier to pass."""

from collections.abc import Iterator

from evalspec.language.changes.facts import SpecFacts
from evalspec.language.changes.meanings import Meanings
from evalspec.language.changes.rules import Change, change, rule_changes
from evalspec.language.spec import Spec


def diff_specs(old: Spec, new: Spec) -> list[Change]:
    """The changes in meaning, those that may make the spec easier to pass first. Layout and order do not count."""
    meanings = Meanings()
    before, after = (SpecFacts(spec, old, new, meanings).by_key() for spec in (old, new))
    changes = [*rule_changes(old, new, meanings), *_confidence(old, new)]
    for key, was in before.items():
        if (now := after.get(key)) is None:
            changes.append(change(f"{was.subject} removed: {was.shown}", was.removed or was.changed))
        elif was.sense != now.sense:
            values = f": {was.shown} -> {now.shown}" if was.shown != now.shown else f", through its parts: {now.shown}"
            changes.append(change(f"{was.subject} changed{values}", was.changed))
    added = (fact for key, fact in after.items() if key not in before)
    changes += [change(f"{fact.subject} added: {fact.shown}", fact.added or fact.changed) for fact in added]
    return sorted(changes, key=lambda found: not found.easier)


def _confidence(old: Spec, new: Spec) -> Iterator[Change]:
    if old.confidence != new.confidence:
        helped = "with confidence" if new.confidence < old.confidence else "unless disproved"
        is_easier = any(rule.level == "require" and rule.evidence == helped for rule in new.requirements)
        yield change(f"confidence changed: {old.confidence} -> {new.confidence}", "easier" if is_easier else "none")
