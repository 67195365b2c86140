"""From a spec to its table.

files → pieces → batches of raw columns → (joins) → parts, typed and checked → merged labels → blocks
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from msgspec.structs import replace

from evalspec.blocks.base import Engine
from evalspec.blocks.memory import MemoryEngine
from evalspec.data import findings, limits
from evalspec.data.assembly import assemble
from evalspec.data.batches import raise_faults
from evalspec.data.classes import settle_classes
from evalspec.data.faults import listed, quoted
from evalspec.data.features import Evidence, choose_features, mostly_numbers, typed
from evalspec.data.gathering import Gathered, gather
from evalspec.data.plan import TRUTH, Plan, Slot, make_plan, uses_all
from evalspec.data.schema import Schema, Side
from evalspec.data.sides import data_of, look_further, open_sides
from evalspec.data.table import Table
from evalspec.diagnostics import DataError, Diagnostic, Place, did_you_mean
from evalspec.language.labels import sort_key
from evalspec.language.spec import ColumnModel, Spec
from evalspec.record import Rows


@contextmanager
def open_table(spec: Spec, *, frame: Any = None, engine: Engine | None = None) -> Iterator[Table]:
    """Read and check the spec's data, or `frame` in place of its files. The blocks last until the context ends."""
    sides = open_sides(spec, frame)
    schema, plan = _first_plan(spec, sides)
    columns = [len(schema.positions(number, side.inputs[-1])) for number, side in enumerate(sides)]
    rows = [sum(each.source.estimated_rows for each in side.inputs) for side in sides]
    limits.check_memory(plan, rows[0], sum(columns))
    cells = sum(width * max(length, rows[0]) for width, length in zip(columns, rows, strict=True))
    cells += sum(each.source.carried_bytes for side in sides for each in side.inputs) // 16

    with ExitStack() as stack:
        if engine is None and cells > limits.MOST_CELLS_IN_MEMORY and not plan.in_one_block:
            from evalspec.blocks.disk import DiskEngine

            engine = stack.enter_context(DiskEngine())
        yield _table(_gather_with_classes(engine or MemoryEngine(), schema, plan))


def _first_plan(spec: Spec, sides: Sequence[Side]) -> tuple[Schema, Plan]:
    classes = [label.text for label in spec.classes] or None
    if not uses_all(spec):
        try:
            return _plan(spec, sides, classes)
        except DataError:
            if not look_further(sides):
                raise
    else:
        look_further(sides)
    return _plan(spec, sides, classes)


def _plan(spec: Spec, sides: Sequence[Side], classes: Sequence[str] | None) -> tuple[Schema, Plan]:
    schema = Schema(data_of(spec), sides)
    patterns = [model.probability_pattern for model in spec.models if isinstance(model, ColumnModel)]
    if classes is None and spec.target and any(pattern and pattern.name == "{class}" for pattern in patterns):
        classes = []  # every column fits, so the truth has to tell
    return schema, make_plan(spec, schema, classes)


def _gather_with_classes(engine: Engine, schema: Schema, plan: Plan) -> Gathered:
    """A pattern such as `p_{class}` stands for the labels of the truth, which are not known until it is read.

    Nearly always they are those of the columns that fit the pattern. Only if they are not is the data read again.
    """
    spec = plan.spec
    guesses = [set(each.probabilities) for each in plan.models if each.model.probability_pattern]
    if spec.classes or not spec.target or not guesses:
        return _gather(engine, schema, plan)
    if all(guesses):
        try:
            gathered = _gather(engine, schema, plan)
            if all(guess == set(gathered.vocabularies[TRUTH].texts()) for guess in guesses):
                return gathered
            del gathered
        except DataError:
            pass
    bare = replace(
        spec, models=tuple(model for model in spec.models if isinstance(model, ColumnModel)), explanations=()
    )
    truth = _gather(engine, *_plan(bare, schema.sides, [])).vocabularies[TRUTH].texts()
    return _gather(engine, *_plan(spec, schema.sides, truth))


def _gather(engine: Engine, schema: Schema, plan: Plan) -> Gathered:
    """If a feature is numbers in some pieces and text in others, it is read again as labels in all."""
    gathered = gather(engine, schema, plan)
    filled = [summary for summary in gathered.summaries if summary.used]
    _check_rows_left(gathered)
    mixed = {name for name in plan.open if len({name in summary.numeric for summary in filled}) > 1}
    if mixed <= plan.labelled:
        return gathered
    del gathered
    return gather(engine, schema, replace(plan, labelled=plan.labelled | mixed))


def _table(gathered: Gathered) -> Table:
    plan, spec = gathered.plan, gathered.plan.spec
    classes = settle_classes(gathered)
    evidence = _evidence(gathered)
    learned = {name: choose_features(name, each, evidence) for name, each in plan.learners.items()}
    explained = {name: choose_features(name, each, evidence) for name, each in plan.explanations.items()}
    monitored = typed(plan.monitored, evidence)

    features = [*monitored, *(feature for chosen, _ in (*learned.values(), *explained.values()) for feature in chosen)]
    nominal = plan.slicing | {feature.name for feature in features if feature.nominal}
    labels = {name: _in_order(gathered, name) for name in sorted(nominal)}
    _check_references(spec, labels)

    rows = _rows(gathered)
    noted = [
        *findings.row_findings(gathered, rows),
        *findings.absent_labels(gathered, labels),
        *findings.stray_answers(gathered, classes),
        *findings.similar_labels(labels),
    ]
    noted += {each.message: each for _, own in (*learned.values(), *explained.values()) for each in own}.values()
    table = Table(
        blocks=assemble(gathered, classes, labels, {feature.name for feature in features if not feature.nominal}),
        classes=classes,
        positive=classes.index(spec.positive.text) if spec.positive else None,
        labels=labels,
        features={name: chosen for name, (chosen, _) in learned.items()},
        error_features={name: chosen for name, (chosen, _) in explained.items()},
        monitored={feature.name: feature for feature in monitored},
        rows=rows,
        files=tuple(gathered.files),
        findings=tuple(noted),
    )
    limits.check_slices(table, spec.slices)
    return table


def _rows(gathered: Gathered) -> Rows:
    read, filtered, dropped, used = map(
        sum,
        zip(*((each.receipt.rows, each.filtered, each.dropped, each.used) for each in gathered.summaries), strict=True),
    )
    return Rows(read, filtered, dropped, used, used)


def _check_rows_left(gathered: Gathered) -> None:
    rows, validation = _rows(gathered), gathered.plan.spec.validation
    place = Place(gathered.readers[0].inputs[0].shown)
    if not rows.read:
        raise DataError(Diagnostic("there are no rows below the header", place))
    absent = " ".join(each.message for each in findings.absent_labels(gathered, None))
    if not rows.used:
        message = f"no rows are left: of {rows.read:,}, {rows.filtered:,} were filtered and {rows.dropped:,} dropped"
        hint = "`where` and a count or weight of 0 filter rows; `drop incomplete` drops them"
        raise DataError(Diagnostic(message, place, absent or hint))
    scored = sum(summary.scored for summary in gathered.summaries)
    if validation and validation.kind in ("rows", "file"):
        if not scored:
            raise DataError(Diagnostic("this leaves no rows to validate on", validation.at, absent))
        if scored == rows.used and gathered.plan.learners:
            raise DataError(Diagnostic("this leaves no rows to train on", validation.at, absent))


def _evidence(gathered: Gathered) -> Evidence:
    """Also refuses a column that is mostly numbers, but not wholly."""
    plan = gathered.plan
    filled = [summary for summary in gathered.summaries if summary.used]
    numeric = set.intersection(*(summary.numeric for summary in filled))
    mixed = [name for name in plan.open - numeric if mostly_numbers(gathered.vocabularies[Slot("label", name)].names)]
    faults = [fault for name in sorted(mixed) for summary in filled for fault in summary.not_numbers.get(name, ())]
    raise_faults(faults, gathered.readers)
    counting = set.intersection(*(summary.counting for summary in filled if summary.trains or summary is filled[0]))
    size = sum(summary.size for summary in filled)
    return Evidence(size, numeric, counting if 2 * len(filled) <= size else set(), gathered.vocabularies)


def _in_order(gathered: Gathered, name: str) -> tuple[str, ...]:
    first = gathered.plan.orders.get(gathered.plan.recipe.fields[name], ())
    ranks = {label: rank for rank, label in reversed(list(enumerate(first)))}
    texts = gathered.vocabularies[Slot("label", name)].texts()
    return tuple(sorted(texts, key=lambda label: (ranks.get(label, len(first)), sort_key(label))))


def _check_references(spec: Spec, labels: Mapping[str, Sequence[str]]) -> None:
    pairs = [pair for each in spec.fairness for pair in zip(each.columns, each.reference, strict=False)]
    pairs += [(each.column, each.reference) for each in spec.stability if each.reference]
    for column, label in pairs:
        if label.text not in (known := labels[column.name]):
            hint = did_you_mean(label.text, known) or f"its labels are {listed(known)}"
            message = f"no row has the reference {quoted(label.text)} in {quoted(column.name)}"
            raise DataError(Diagnostic(message, label.at, hint))
