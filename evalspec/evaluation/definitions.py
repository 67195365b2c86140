"""Which metrics a record holds, and what each means."""

from collections.abc import Iterable

from msgspec.structs import replace

from evalspec.language import supply
from evalspec.language.expressions import leaves, references
from evalspec.language.spec import MetricRef, Spec
from evalspec.metrics.catalogue import METRICS
from evalspec.record import Definition


def recorded_metrics(spec: Spec) -> dict[str, MetricRef]:
    """The headline, then those that rules use, as far as they have a value for all the rows together."""
    used = [
        replace(leaf, model=None, scope=None)
        for rule in spec.requirements
        for side in (rule.left, rule.right)
        for leaf in leaves(side)
        if isinstance(leaf, MetricRef)
    ]

    def stands_alone(ref: MetricRef) -> bool:
        return all(
            part.scope in (None, "overall") and METRICS[part.metric].compute and supply.needs(spec, part)
            for part in references(ref, spec.formulas)
        )

    return {ref.name: ref for ref in (*supply.headline(spec), *used) if stands_alone(ref)}


def define(spec: Spec, refs: Iterable[MetricRef]) -> dict[str, Definition]:
    definitions = {}
    for ref in refs:
        if formula := spec.formulas.get(ref.metric):
            definitions[ref.name] = Definition(ref.name, formula.text, interval="formula")
        else:
            metric = METRICS[ref.metric]
            highest = 1.0 if metric.name == "brier" and spec.task == "binary" else metric.highest
            definitions[ref.name] = Definition(
                metric.title, metric.formula, metric.meaning, metric.better, metric.lowest, highest, metric.interval
            )
    return definitions
