"""From a spec to its table.

files → pieces → batches of raw columns → (joins) → parts, typed and checked → merged labels → blocks
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from evalspec.blocks.base import Engine
from evalspec.blocks.memory import MemoryEngine
from evalspec.data.checks import findings, limits
from evalspec.data.checks.classes import settle_classes
from evalspec.data.checks.features import Evidence, choose_features, mostly_numbers, typed
from evalspec.data.checks.outputs import check_thresholds, shared_outputs
from evalspec.data.faults import listed, quoted
from evalspec.data.files.header import folded
from evalspec.data.files.sides import open_sides
from evalspec.data.pipeline.assemble import assemble
from evalspec.data.pipeline.dropped import Dropped
from evalspec.data.pipeline.merge import MergedPieces
from evalspec.data.pipeline.passes import first_plan, gather_all
from evalspec.data.pipeline.read import raise_faults
from evalspec.data.planning.plan import Slot
from evalspec.data.table import Table
from evalspec.data.values.label_order import in_order
from evalspec.diagnostics import DataError, Diagnostic, did_you_mean
from evalspec.language.spec import Spec


@contextmanager
def open_table(spec: Spec, *, frame: Any = None, engine: Engine | None = None) -> Iterator[Table]:
    """Read and check the spec's data, or `frame` in place of its files. The blocks last until the context ends."""
    sides = open_sides(spec, frame)
    schema, plan = first_plan(spec, sides)
    size = limits.estimated_size(schema, plan)
    if not plan.filters:
        limits.check_memory(plan, size.rows, size.columns)
    with ExitStack() as stack:
        if engine is None and size.cells > limits.MOST_CELLS_IN_MEMORY and (plan.filters or not plan.in_one_block):
            from evalspec.blocks.disk import DiskEngine

            engine = stack.enter_context(DiskEngine())
        yield _table(gather_all(engine or MemoryEngine(), schema, plan), size.columns)


def _table(gathered: MergedPieces, columns: int) -> Table:
    plan, spec, rows = gathered.plan, gathered.plan.spec, gathered.rows
    limits.check_memory(plan, rows.used, columns)
    classes = settle_classes(gathered)
    check_thresholds(gathered)
    evidence = _evidence(gathered)
    learned = {name: choose_features(name, each, evidence) for name, each in plan.learners.items()}
    explained = {name: choose_features(name, each, evidence, explains=True) for name, each in plan.explanations.items()}
    monitored = typed(plan.monitored, evidence)

    features = [*monitored, *(feature for chosen, _ in (*learned.values(), *explained.values()) for feature in chosen)]
    nominal = plan.slicing | {feature.name for feature in features if feature.nominal}
    labels = {name: in_order(gathered, name) for name in sorted(nominal)}
    _check_references(spec, labels)

    blocks = assemble(gathered, classes, labels, {feature.name for feature in features if not feature.nominal})
    dropped = Dropped([each.dropped_cases for each in gathered.summaries if each.dropped_cases], blocks, labels)
    found_classes = {spec.target.name: classes} if spec.target and not spec.classes else {}
    noted = [
        *findings.row_findings(gathered),
        *findings.absent_labels(gathered, {name: {*labels[name], *dropped.labels_of(name)} for name in labels}),
        *findings.other_spellings(gathered),
        *shared_outputs(gathered),
        *findings.stray_answers(gathered, classes),
        *findings.similar_labels(gathered, labels | found_classes),
    ]
    noted += {each.message: each for _, own in (*learned.values(), *explained.values()) for each in own}.values()
    table = Table(
        blocks=blocks,
        classes=classes,
        positive=classes.index(spec.positive.text) if spec.positive else None,
        labels=labels,
        features={name: chosen for name, (chosen, _) in learned.items()},
        error_features={name: chosen for name, (chosen, _) in explained.items()},
        monitored={feature.name: feature for feature in monitored},
        rows=rows,
        dropped=dropped,
        files=tuple(gathered.files),
        findings=tuple(noted),
        extents={folded(field.name): extent for field, extent in gathered.extents.items()},
    )
    limits.check_slices(table, spec.slices)
    limits.check_anonymous(table, spec, gathered.scored)
    return table


def _evidence(gathered: MergedPieces) -> Evidence:
    """Also refuses a column that is mostly numbers, but not wholly."""
    plan = gathered.plan
    filled = [summary for summary in gathered.summaries if summary.used]
    numeric = set.intersection(*(summary.numeric for summary in filled))
    mixed = [name for name in plan.open - numeric if mostly_numbers(gathered.vocabularies[Slot("label", name)].names)]
    faults = [fault for name in sorted(mixed) for summary in filled for fault in summary.not_numbers.get(name, ())]
    raise_faults(faults, gathered.readers)
    counting = set.intersection(*(summary.counting for summary in filled if summary.trains or summary is filled[0]))
    size = sum(summary.size for summary in filled)
    if size != gathered.rows.used or size < 2 * len(filled):  # a row's copies do not rise, nor does a lone row
        counting = set()
    return Evidence(size, numeric, counting, gathered.vocabularies)


def _check_references(spec: Spec, labels: Mapping[str, Sequence[str]]) -> None:
    pairs = [pair for each in spec.fairness for pair in zip(each.columns, each.reference, strict=False)]
    pairs += [(each.column, each.reference) for each in spec.stability if each.reference]
    for column, label in pairs:
        if label.text not in (known := labels[column.name]):
            hint = did_you_mean(label.text, known) or f"its labels are {listed(known)}"
            message = f"no row has the reference {quoted(label.text)} in {quoted(column.name)}"
            raise DataError(Diagnostic(message, label.at, hint))
