"""Reads the data once if it can, and again where what to read depends on what was found."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from evalspec.blocks.base import Engine
from evalspec.data.checks import findings
from evalspec.data.files.sides import data_of, look_further
from evalspec.data.pipeline.merge import MergedPieces, gather
from evalspec.data.planning.plan import TRUTH, ReadPlan, make_plan, uses_all
from evalspec.data.planning.resolve import Schema, Side
from evalspec.diagnostics import DataError, Diagnostic, Place
from evalspec.language.spec import Spec


def first_plan(spec: Spec, sides: Sequence[Side]) -> tuple[Schema, ReadPlan]:
    classes = [label.text for label in spec.classes] or None
    if not uses_all(spec):
        with suppress(DataError):
            return _plan(spec, sides, classes)
    look_further(sides)
    return _plan(spec, sides, classes)


def _plan(spec: Spec, sides: Sequence[Side], classes: Sequence[str] | None) -> tuple[Schema, ReadPlan]:
    schema = Schema(data_of(spec), sides)
    if classes is None and spec.target and any(pattern.name == "{class}" for pattern in spec.all_patterns):
        classes = []  # every column fits, so the truth has to tell
    return schema, make_plan(spec, schema, classes)


def gather_all(engine: Engine, schema: Schema, plan: ReadPlan) -> MergedPieces:
    """A pattern such as `p_{class}` stands for the labels of the truth, which are not known until it is read.

    Nearly always they are those of the columns that fit the pattern. Only if they are not is the data read again.
    """
    spec = plan.spec
    guesses = [set(each.by_class.get(role, ())) for each in plan.models for role in spec.patterns(each.model)]
    if spec.classes or not spec.target or not guesses:
        return _gather(engine, schema, plan)
    if all(guesses):
        with suppress(DataError):  # it may be about a column that is for no class
            gathered = _gather(engine, schema, plan)
            if all(guess == set(gathered.vocabularies[TRUTH].texts()) for guess in guesses):
                return gathered
            del gathered
    bare = replace(spec, models=tuple(each.model for each in plan.models), explanations=())
    truth = _gather(engine, *_plan(bare, schema.sides, [])).vocabularies[TRUTH].texts()
    return _gather(engine, *_plan(spec, schema.sides, truth))


def _gather(engine: Engine, schema: Schema, plan: ReadPlan) -> MergedPieces:
    """If a feature is numbers in some pieces and text in others, it is read again as labels in all."""
    gathered = gather(engine, schema, plan)
    filled = [summary for summary in gathered.summaries if summary.used]
    _check_rows_left(gathered)
    mixed = {name for name in plan.open if len({name in summary.numeric for summary in filled}) > 1}
    if mixed <= plan.labelled:
        return gathered
    del gathered
    return gather(engine, schema, replace(plan, labelled=plan.labelled | mixed))


def _check_rows_left(gathered: MergedPieces) -> None:
    rows, validation = gathered.rows, gathered.plan.spec.validation
    place = Place(gathered.readers[0].inputs[0].shown)
    if not rows.read:
        raise DataError(Diagnostic("there are no rows below the header", place))
    absent = " ".join(each.message for each in findings.absent_labels(gathered, None))
    if not rows.used:
        message = f"no rows are left: of {rows.read:,}, {rows.filtered:,} were filtered and {rows.dropped:,} dropped"
        hint = "`where` and a count or weight of 0 filter rows; `drop incomplete` drops them"
        raise DataError(Diagnostic(message, place, absent or hint))
    if validation and validation.kind in ("rows", "file"):
        if not gathered.scored:
            raise DataError(Diagnostic("this leaves no rows to validate on", validation.at, absent))
        if gathered.scored == rows.used and gathered.plan.learners:
            raise DataError(Diagnostic("this leaves no rows to train on", validation.at, absent))
