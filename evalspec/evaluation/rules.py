"""Checks each requirement, for every model and slice or class that it is about."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from evalspec.evaluation.estimates import undefined
from evalspec.evaluation.formulas import Compiled, Context, estimate
from evalspec.evaluation.program import COMPARISONS, difference
from evalspec.evaluation.references import reference_group, reference_slice
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.expressions import references
from evalspec.language.groupings import Yardsticks
from evalspec.language.spec import Expression, Fairness, MetricRef, Operation, Requirement, Stability
from evalspec.messages import translatable
from evalspec.record import By, Check, Estimate, Status, Verdict

NO_RECORD = translatable("there is no previous record yet")
LEFT_OUT = translatable("the rule's having condition leaves it out")
NOTHING_CHECKED = translatable("the rule checked no slice")
NO_ROWS = translatable("no scored row is in this slice")
NO_INTERVAL = translatable("there are too few rows or clusters, or too little variation, for an interval")


def verdict(checks: Sequence[Check]) -> Verdict:
    statuses = {check.status for check in checks if check.level == "require"}
    if statuses & {"fail", "undefined"}:
        return "fail"
    return "inconclusive" if "inconclusive" in statuses else "pass" if "pass" in statuses else "none"


def rule_references(study: Study, rule: Requirement) -> list[MetricRef]:
    sides = (rule.left, rule.right, *([rule.having.expression] if rule.having else []))
    return references(Operation("and", sides, rule.at), study.spec.formulas)


def check_rules(study: Study) -> list[Check]:
    yardsticks, checks = Yardsticks(study.spec), []
    for position, rule in enumerate(study.spec.requirements):
        refs = rule_references(study, rule)
        named = {ref.model for ref in refs if ref.scope != "previous" and not supply.is_model_free(ref)}
        models: list[str | None] = [named.pop() if len(named) == 1 else None]
        if any(ref.model is None and not supply.is_model_free(ref) for ref in refs):
            models = [name for name in study.models if name != study.spec.baseline]
        for model in models:
            checker = _Checker(study, rule, position, model, yardsticks)
            if study.previous is None and any(ref.scope == "previous" for ref in refs):
                checks.append(checker.unmeasured("skipped", NO_RECORD, checker.narrowed))
            else:
                checks += checker.checks()
    return checks


def status_of(rule: Requirement, left: Estimate, right: Estimate, gap: Estimate) -> Status:
    if left.value is None or right.value is None:
        return "undefined"
    holds = COMPARISONS[rule.operator]
    if rule.evidence == "plain":
        return "pass" if holds(difference(np.array(left.value), np.array(right.value)), 0.0) else "fail"
    if gap.lower is None or gap.upper is None:
        return "inconclusive"
    ends = holds(difference(right.value + np.array([gap.lower, gap.upper]), np.array(right.value)), 0.0)
    if not ends.any():
        return "fail"
    return "pass" if ends.all() or rule.evidence == "unless disproved" else "inconclusive"


class _Checker:
    """One rule for one model."""

    def __init__(self, study: Study, rule: Requirement, position: int, model: str | None, yardsticks: Yardsticks):
        self.study, self.rule, self.position, self.model = study, rule, position, model
        self.narrowed: By = {column.name: label.text for column, label in rule.within}
        self.columns = list(dict.fromkeys([*self.narrowed, *(column.name for column in rule.each)]))
        # Each model has its own default reference, the group that it selects most.
        self.models = list(dict.fromkeys([model, *(ref.model or model for ref in rule_references(study, rule))]))
        self.references = [
            self._reference(yardsticks.stability_of(rule), None),
            *(self._reference(yardsticks.reference_of(rule), own) for own in self.models),
        ]

    def unmeasured(self, status: Status, reason: str, by: By, label: int | None = None) -> Check:
        side = undefined(reason) if status == "undefined" else None
        return self._check(status, by, label, side, side, None, reason)

    def checks(self) -> list[Check]:
        study, rule = self.study, self.rule
        slicing = study.slicing(self.columns)
        wanted = [(column.name, label.text) for column, label in rule.within]
        slicing = slicing.only([i for i, by in enumerate(slicing.by) if all(by[c] == label for c, label in wanted)])
        if not slicing.by:
            return [self.unmeasured("undefined", NO_ROWS, self.narrowed)]
        labels: list[int | None] = [*range(len(study.table.classes))] if rule.each_class else [None]
        by_fold = study.ranks_by_fold(Operation("-", (rule.left, rule.right), rule.at), self.model)
        contexts = [Context(self.model, slicing, label, by_fold=by_fold) for label in labels]
        kept = [self._having(context) for context in contexts]
        peers = tuple(c.label for c, own in zip(contexts, kept, strict=True) if own.slices.by and c.label is not None)
        found = self._measure([replace(context, peers=peers) for context in kept if context.slices.by])
        checks = [
            found.get((label, group)) or self.unmeasured("skipped", LEFT_OUT, by, label)
            for label in labels
            for group, by in zip(slicing.groups.tolist(), slicing.by, strict=True)
        ]
        return checks if found else [*checks, self.unmeasured("undefined", NOTHING_CHECKED, self.narrowed)]

    def _reference(self, comparison: Fairness | Stability | None, model: str | None) -> By | None:
        known = model if model in self.study.models else None
        return None if comparison is None else reference_slice(self.study, comparison, known)

    def _by_reference(self, context: Context) -> Iterator[tuple[Context, list[int]]]:
        """The context once for each reference that its slices have, with the slices that it is right for."""

        def groups(place: int) -> tuple[int | None, ...]:
            own = context.slices.by[place]
            return tuple(reference_group(self.study, self.columns, by and own | by) for by in self.references)

        places = sorted(range(len(context.slices.by)), key=lambda place: str(groups(place)))
        for (yardstick, *own), alike in groupby(places, groups):
            reference = dict(zip(self.models, own, strict=True))
            yield replace(context, reference=reference, yardstick=yardstick), list(alike)

    def _having(self, context: Context) -> Context:
        if self.rule.having is None:
            return context
        kept = []
        for own, places in self._by_reference(replace(context, counts_rows=True)):
            truth = Compiled(self.study, self.rule.having.expression, own).values()
            kept += [place for place in places if truth[place] == 1]
        return replace(context, slices=context.slices.only(sorted(kept)))

    def _measure(self, contexts: list[Context]) -> dict[tuple[int | None, int], Check]:
        study, rule = self.study, self.rule
        level = study.spec.confidence
        if rule.evidence == "unless disproved":
            level = 1 - (1 - level) / max(sum(len(context.slices.by) for context in contexts), 1)
        pieces = [piece for context in contexts for piece in self._by_reference(context)]

        def measured(expression: Expression) -> list[list[Estimate]]:
            return estimate(study, [Compiled(study, expression, context, level) for context, _ in pieces], level)

        gaps = measured(Operation("-", (rule.left, rule.right), rule.at))
        lefts, rights, found = measured(rule.left), measured(rule.right), {}
        for index, (context, places) in enumerate(pieces):
            for place in places:
                left, right, gap = lefts[index][place], rights[index][place], gaps[index][place]
                reason = (
                    left.reason
                    or right.reason
                    or (NO_INTERVAL if gap.lower is None and rule.evidence != "plain" else None)
                )
                status, by = status_of(rule, left, right, gap), context.slices.by[place]
                check = self._check(status, by, context.label, left, right, gap, reason)
                found[context.label, int(context.slices.groups[place])] = check
        return found

    def _check(
        self,
        status: Status,
        by: By,
        label: int | None,
        left: Estimate | None,
        right: Estimate | None,
        gap: Estimate | None,
        reason: str | None,
    ) -> Check:
        rule = self.rule
        return Check(
            level=rule.level,
            text=rule.text,
            model=self.model,
            by=by or None,
            class_=None if label is None else self.study.table.classes[label],
            status=status,
            left=left,
            right=right,
            rule=self.position,
            operator=rule.operator,
            evidence=rule.evidence,
            difference=gap,
            because=rule.because,
            reason=reason,
        )
