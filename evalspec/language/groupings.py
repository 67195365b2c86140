"""The slices that a spec asks for or implies, and the `fairness` or `stability` that each rule can refer to."""

from msgspec.structs import replace

from evalspec.language.expressions import references
from evalspec.language.spec import Column, Fairness, Requirement, Spec, Stability


def stability_of(spec: Spec, rule: Requirement) -> Stability | None:
    """What `psi` is measured against in a rule: the stability by a column of its `in each`, else of an `in`."""
    by_column = {stability.column.name: stability for stability in spec.stability}
    return next((by_column[name] for name in _narrowing(rule) if name in by_column), None)


def reference_of(spec: Spec, rule: Requirement) -> Fairness | Stability | None:
    """What `reference(...)` means in a rule.

    It is the fairness, or else the stability, by just the rule's `in each` columns; failing that, by those
    together with the columns of its `in COLUMN LABEL`.
    """
    for names in ({column.name for column in rule.each}, set(_narrowing(rule))):
        for fairness in spec.fairness:
            if {column.name for column in fairness.columns} == names:
                return fairness
        for stability in spec.stability:
            if {stability.column.name} == names:
                return stability
    return None


def with_groupings(spec: Spec) -> Spec:
    """Complete `slices`, give the same columns one order everywhere, and watch each column that a `psi` names."""
    slices: dict[frozenset[str], tuple[Column, ...]] = {}

    def grouping(columns: tuple[Column, ...]) -> tuple[Column, ...]:
        first = slices.setdefault(frozenset(column.name for column in columns), columns)
        own = {column.name: column for column in columns}
        return tuple(own[column.name] for column in first)

    def reordered(part: Fairness) -> Fairness:
        labels = dict(zip(part.columns, part.reference, strict=False))
        columns = grouping(part.columns)
        return Fairness(columns, tuple(labels[column] for column in columns if labels))

    for columns in spec.slices:
        grouping(columns)
    fairness = tuple(map(reordered, spec.fairness))
    for stability in spec.stability:
        grouping((stability.column,))
    rules = tuple(replace(rule, each=grouping(rule.each)) if rule.each else rule for rule in spec.requirements)
    return replace(
        spec, slices=tuple(slices.values()), fairness=fairness, stability=_watching(spec), requirements=rules
    )


def _narrowing(rule: Requirement) -> list[str]:
    return [column.name for column in rule.each] + [column.name for column, _ in rule.within]


def _watching(spec: Spec) -> tuple[Stability, ...]:
    if not spec.stability:
        return ()
    watched = {part.column.name: {column.name: column for column in part.columns} for part in spec.stability}
    uses = [(ref, spec.stability) for ref in spec.metrics] + [
        (side, (stability,))
        for rule in spec.requirements
        if (stability := stability_of(spec, rule))
        for side in (rule.left, rule.right, *([rule.having.expression] if rule.having else []))
    ]
    for expression, parts in uses:
        for column in (ref.column for ref in references(expression, spec.formulas) if ref.column):
            for part in parts:
                watched[part.column.name].setdefault(column.name, column)
    return tuple(replace(part, columns=tuple(watched[part.column.name].values())) for part in spec.stability)
