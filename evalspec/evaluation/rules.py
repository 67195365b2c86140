"""Checks each requirement, for every model and slice or class that it is about."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Floats, Mask
from evalspec.evaluation.estimates import undefined
from evalspec.evaluation.formulas import Compiled, Context, measure
from evalspec.evaluation.program import COMPARISONS, difference
from evalspec.evaluation.references import reference_group, reference_slice, yardsticks
from evalspec.evaluation.slicing import Slicing
from evalspec.evaluation.study import Study
from evalspec.language import supply
from evalspec.language.expressions import references
from evalspec.language.groupings import Yardsticks, expressions_of
from evalspec.language.spec import Expression, Fairness, MetricRef, Operation, Requirement, Stability
from evalspec.messages import translatable
from evalspec.metrics.intervals import Estimates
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
    return references(Operation("and", expressions_of(rule), rule.at), study.spec.formulas)


def check_rules(study: Study) -> list[Check]:
    groupings, checks = Yardsticks(study.spec), []
    for position, rule in enumerate(study.spec.requirements):
        refs = rule_references(study, rule)
        named = {ref.model for ref in refs if ref.scope != "previous" and not supply.is_model_free(ref)}
        models: list[str | None] = [named.pop() if len(named) == 1 else None]
        if any(ref.model is None and not supply.is_model_free(ref) for ref in refs):
            models = [name for name in study.models if name != study.spec.baseline]
        for model in models:
            checker = _Checker(study, rule, position, model, groupings)
            if study.previous is None and any(ref.scope == "previous" for ref in refs):
                checks.append(checker.unmeasured("skipped", NO_RECORD, checker.narrowed))
            else:
                checks += checker.checks()
    return checks


@np.errstate(all="ignore")
def statuses_of(rule: Requirement | Check, left: Floats, right: Floats, gap: Estimates) -> list[Status]:
    holds = COMPARISONS[rule.operator]
    conditions: dict[Status, Mask] = {"undefined": ~(np.isfinite(left) & np.isfinite(right))}
    if rule.evidence == "plain":
        conditions["fail"] = ~holds(difference(left, right), 0.0)
    else:
        has_interval = np.isfinite(gap.value) & np.isfinite(gap.lower) & np.isfinite(gap.upper)
        lower, upper = (holds(difference(right + end, right), 0.0) for end in (gap.lower, gap.upper))
        conditions["fail"] = has_interval & ~lower & ~upper
        conditions["inconclusive"] = ~has_interval | ((lower != upper) & (rule.evidence == "with confidence"))
    statuses: list[Status] = [*conditions, "pass"]
    first = np.array([*conditions.values(), np.ones(len(left), bool)]).argmax(axis=0)
    return [statuses[index] for index in first.tolist()]


class _Checker:
    """One rule for one model."""

    def __init__(self, study: Study, rule: Requirement, position: int, model: str | None, groupings: Yardsticks):
        self.study, self.rule, self.position, self.model = study, rule, position, model
        self.narrowed: By = {column.name: label.text for column, label in rule.within}
        self.columns = list(dict.fromkeys([*self.narrowed, *(column.name for column in rule.each)]))
        self.groupings = groupings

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
        context = self._context(slicing)
        kept = [own for label in labels if (own := self._having(replace(context, label=label))).slices.by]
        peers = tuple(own.label for own in kept if own.label is not None)
        found = self._measure([replace(own, peers=peers) for own in kept])
        checks = [
            found.get((label, group)) or self.unmeasured("skipped", LEFT_OUT, by, label)
            for label in labels
            for group, by in zip(slicing.groups.tolist(), slicing.by, strict=True)
        ]
        return checks if found else [*checks, self.unmeasured("undefined", NOTHING_CHECKED, self.narrowed)]

    def _context(self, slicing: Slicing) -> Context:
        study, rule = self.study, self.rule

        def reference(comparison: Fairness | Stability | None, model: str | None) -> By | None:
            known = model if model in study.models else None
            return None if comparison is None else reference_slice(study, comparison, known)

        def group(model: str | None) -> int | None:
            """Each model has its own default reference, the group that it selects most."""
            by = reference(self.groupings.reference_of(rule), model)
            return reference_group(study, self.columns, by and self.narrowed | by)

        models = [self.model, *(ref.model or self.model for ref in rule_references(study, rule))]
        return Context(
            self.model,
            slicing,
            reference={model: group(model) for model in dict.fromkeys(models)},
            yardsticks=yardsticks(study, self.columns, reference(self.groupings.stability_of(rule), None)),
            by_fold=study.ranks_by_fold(Operation("-", (rule.left, rule.right), rule.at), self.model),
        )

    def _having(self, context: Context) -> Context:
        if self.rule.having is None:
            return context
        truth = Compiled(self.study, self.rule.having.expression, replace(context, counts_rows=True)).values()
        return replace(context, slices=context.slices.only(np.flatnonzero(truth == 1)))

    def _measure(self, contexts: list[Context]) -> dict[tuple[int | None, int], Check]:
        study, rule = self.study, self.rule
        level = study.spec.confidence
        if rule.evidence == "unless disproved":
            level = 1 - (1 - level) / max(sum(len(context.slices.by) for context in contexts), 1)

        def measured(expression: Expression) -> list[tuple[Estimates, list[Estimate]]]:
            formulas = [Compiled(study, expression, context, level) for context in contexts]
            each = zip(formulas, measure(study, formulas, level), strict=True)
            return [(own, formula.recorded(own)) for formula, own in each]

        found = {}
        sides = map(measured, (Operation("-", (rule.left, rule.right), rule.at), rule.left, rule.right))
        for context, (gap, gaps), (left, lefts), (right, rights) in zip(contexts, *sides, strict=True):
            statuses, slices = statuses_of(rule, left.value, right.value, gap), context.slices
            for place, group in enumerate(slices.groups.tolist()):
                own = lefts[place], rights[place], gaps[place]
                lacks_interval = gaps[place].lower is None and rule.evidence != "plain"
                reason = lefts[place].reason or rights[place].reason or (NO_INTERVAL if lacks_interval else None)
                found[context.label, group] = self._check(
                    statuses[place], slices.by[place], context.label, *own, reason
                )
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
