"""Checks that a model's output is what the spec takes it for."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from evalspec.data.faults import quoted
from evalspec.data.pipeline.convert import ConvertedPiece
from evalspec.data.pipeline.merge import MergedPieces
from evalspec.data.planning.plan import Slot
from evalspec.data.values.labels import spell_number
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.language.layout import written_name
from evalspec.record.types import Finding, finding
from evalspec.runs import lengths_of, starts_of

_MANY_ROWS = 1.5  # that share the average row's key


def check_thresholds(merged: MergedPieces) -> None:
    """Refuse a probability's threshold on scores of another scale, which gives every row one label."""
    for slot, each in merged.plan.outputs_of("score").items():
        model, score = each.model, each.model.columns[slot.role]
        if model.threshold is None or not 0 < model.threshold < 1:
            continue
        ends = np.array(merged.pieces.collect(partial(_ends, slot)))
        lowest, highest = float(ends[:, 0].min()), float(ends[:, 1].max())
        if (lowest >= 1 and highest > 1) or (lowest < 0 and highest <= 0):
            message = (
                f"the threshold {spell_number(model.threshold)} suits a probability, but {quoted(score.name)} "
                f"runs from {spell_number(lowest)} to {spell_number(highest)}, so every row would get the same label"
            )
            raise DataError(Diagnostic(message, score.at, "give a threshold on the scale of the scores"))


def shared_outputs(merged: MergedPieces) -> Iterator[Finding]:
    """One answer that is joined to many rows is one piece of evidence, unless `cluster` says so."""
    plan = merged.plan
    for model in plan.models if not plan.cluster else ():
        if not model.joined_side:
            continue
        link = plan.links[model.joined_side - 1]
        rows, keys, pairs = np.sum(merged.pieces.collect(partial(_sharing, link.side)), axis=0).tolist()
        # A key may recur in other pieces, but there are no more keys than joined rows that found a use.
        start = sum(len(reader.inputs) for reader in merged.readers[: link.side])
        files = merged.files[start : start + len(merged.readers[link.side].inputs)]
        keys = min(keys, sum((file.rows or 0) - file.unused_rows for file in files))
        if rows and max(pairs / rows, rows / keys) >= _MANY_ROWS:
            yield finding(
                "shared_output",
                "{model} gave at most {keys} answers, which the key {key} spreads over {rows} rows. The intervals take "
                "those rows to be independent, and so may be too narrow; `cluster` allows for it.",
                model=model.model.name,
                key=", ".join(written_name(field.name) for field in link.left),
                keys=f"{keys:,}",
                rows=f"{rows:,}",
            )


def _ends(slot: Slot, piece: ConvertedPiece) -> tuple[float, float]:
    scores = piece.arrays[slot]
    return np.fmin.reduce(scores, initial=np.inf), np.fmax.reduce(scores, initial=-np.inf)


def _sharing(side: int, piece: ConvertedPiece) -> tuple[int, int, int]:
    """The scored rows, their distinct partners, and the ordered pairs of rows that have the same one."""
    partners = np.sort(piece.partners[side][piece.arrays.get(Slot("held_out"), slice(None))])
    lengths = lengths_of(starts_of(partners), len(partners))
    return len(partners), len(lengths), int(np.sum(lengths**2))
