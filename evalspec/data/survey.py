"""A first look at a file that no spec describes yet: what its columns hold, and the options that it needs."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalspec.data.arrow import Array, matches, take
from evalspec.data.checks.features import counts_rows, mostly_numbers
from evalspec.data.checks.total_rows import stretches_of, totals_among
from evalspec.data.files.header import folded
from evalspec.data.files.open import failing_in, open_source
from evalspec.data.formats.source import UNREADABLE, Clue, RawRows, Undeclared, Unreadable
from evalspec.data.values.dates import dates_of
from evalspec.data.values.labels import Vocabulary, labels_of
from evalspec.data.values.numbers import EITHER_WAY, NUMBER_LIKE, PERCENT_SIGN, WITH_COMMA, numbers_of
from evalspec.language.labels import sort_key
from evalspec.language.limits import MOST_CLASSES
from evalspec.language.spec import Reading

_MOST_CELLS = 5_000_000  # looked at: whole pieces from the start of the file, until there are this many
_MARKER = re.compile(r"n/?a|nan|nil|null|none|missing|unknown|[?.*-]+|[+-]?inf(inity)?|#.+", re.IGNORECASE)


class SurveyedColumn(Struct, frozen=True):
    """As the column would be read with the survey's options."""

    name: str
    kind: Literal["label", "number", "date", "mixed"]  # mixed: mostly numbers, or unreadable, so no feature as it is
    distinct: int
    labels: tuple[str, ...]  # in order; empty if there are more than 1,000
    missing: int
    lowest: float | None = None
    highest: float | None = None
    counts_rows: bool = False  # whole numbers that rise by 1 each row


class Survey(Struct, frozen=True):
    rows: int  # those looked at
    whole: bool  # they are all of the file's
    columns: tuple[SurveyedColumn, ...]  # without those that have no name
    reading: Reading
    units: tuple[tuple[str, Clue], ...] = ()  # rows of units, by a column's name and the cell in it
    totals: tuple[tuple[str, Clue], ...] = ()  # the same, for totals, which are not surveyed


def survey(path: Path, target: str | None = None, encoding: str | None = None) -> Survey:
    """Knowing the target's name helps to find the header and the sheet."""
    names, reading = [folded(target)] if target else [], Reading(encoding=encoding)
    with failing_in(str(path)):
        try:
            source = open_source(path, reading, names)
        except Undeclared as needed:
            reading = needed.reading
            source = open_source(path, reading, names)
        header = source.header.names
        named = [position for position, name in enumerate(header) if name]
        pieces, raws, lines = source.pieces(named, careful=True), [], source.lines_above
        for piece in pieces:
            try:
                raws.append(piece.read())
            except Unreadable as fault:
                raise Unreadable(fault.message, fault.hint, fault.line and lines + fault.line, fault.rows) from None
            if sum(raw.rows for raw in raws) * len(named) >= _MOST_CELLS:
                break
            lines += piece.lines()
        whole = next(pieces, None) is None

    truth = [named.index(position) for position in source.header.find(target)] if target else []
    total_rows = [_total_rows(raw, named, truth[0]) if truth else [] for raw in raws]
    totals = dict.fromkeys(raw.clues[row] for raw, found in zip(raws, total_rows, strict=True) for row in found)
    clues = [clue for raw in raws for clue in raw.clues.values() if clue.kind == "units"]
    raws = list(map(_without, raws, total_rows))
    columns = [[raw.columns[position] for raw in raws] for position in range(len(named))]
    vocabularies = [_vocabulary(column, reading) for column in columns]
    declared = _declared(reading, vocabularies)
    if declared != reading:
        vocabularies = [_vocabulary(column, declared) for column in columns]
    rows = sum(raw.rows for raw in raws)
    described = (
        _described(header[position], column, vocabulary, rows, declared)
        for position, column, vocabulary in zip(named, columns, vocabularies, strict=True)
    )
    units = tuple((clue.named(header).column, clue) for clue in clues)
    named_totals = tuple((header[each.position], each) for each in totals)
    return Survey(rows, whole, tuple(described), declared, units, named_totals)


def _total_rows(raw: RawRows, named: list[int], truth: int) -> list[int]:
    """Rows called a total in a named column other than the truth, that a run would refuse."""
    others = set(named) - {named[truth]}
    totals = ((row, clue) for row, clue in raw.clues.items() if clue.kind != "units")
    clues = {row: clue for row, clue in totals if clue.text and clue.position in others}
    if not clues:
        return []
    read = (numbers_of(raw.columns[truth], Reading(decimal=mark))[0] for mark in ".,")
    values = min(read, key=lambda values: np.count_nonzero(np.isnan(values)))
    words = {row: (clue.text, "") for row, clue in clues.items()}
    sums = {each.start for each in totals_among(stretches_of(0, [values], np.ones(raw.rows, bool), words)[0])}
    labels = labels_of(raw.columns[truth], Reading())
    sums = sums if len(labels.names) != 2 else set()
    ends = (0, raw.rows - 1)
    return [at for at in clues if at in sums or (clues[at].kind == "total" and (at in ends or labels.codes[at] < 0))]


def _without(raw: RawRows, rows: list[int]) -> RawRows:
    if not rows:
        return raw
    kept = np.delete(np.arange(raw.rows), rows)
    return RawRows(len(kept), [take(column, kept) for column in raw.columns])


def _vocabulary(pieces: list[Array], reading: Reading) -> Vocabulary:
    return Vocabulary.merged([labels_of(piece, reading).counted()[1] for piece in pieces])


def _declared(reading: Reading, vocabularies: list[Vocabulary]) -> Reading:
    """Add the markers that stand among numbers, and a decimal comma if some number can be nothing else."""
    markers: set[str] = set()
    commas = points = False
    for labels in vocabularies:
        numeric = matches(labels.names, NUMBER_LIKE)
        others = [text.removeprefix(UNREADABLE) for text in labels.only(~numeric).commonest(5)]
        if numeric.any() and len(others) < 5 and all(map(_MARKER.fullmatch, others)):
            markers.update(others)
            could_be_grouped = matches(labels.names, EITHER_WAY)
            commas |= bool(np.any(matches(labels.names, f"{WITH_COMMA}(?:{PERCENT_SIGN})?") & ~could_be_grouped))
            points |= bool(np.any(matches(labels.names, r"[+-]?[0-9]*\.[0-9]+") & ~could_be_grouped))
    return replace(reading, missing=tuple(sorted(markers)), decimal="," if commas and not points else None)


def _described(name: str, pieces: list[Array], vocabulary: Vocabulary, rows: int, reading: Reading) -> SurveyedColumn:
    labels = tuple(sorted(vocabulary.texts(), key=sort_key)) if len(vocabulary) <= MOST_CLASSES else ()
    column = SurveyedColumn(name, "label", len(vocabulary), labels, rows - int(vocabulary.counts.sum()))
    if not vocabulary:
        return column
    read = [numbers_of(piece, reading) for piece in pieces]
    if all(bad is None for _, bad in read):
        values = np.concatenate([values for values, _ in read])
        lowest, highest = float(np.nanmin(values)), float(np.nanmax(values))
        return replace(column, kind="number", lowest=lowest, highest=highest, counts_rows=counts_rows(values))
    unreadable = matches(vocabulary.names, f"{UNREADABLE}.*").any()
    if unreadable or mostly_numbers(vocabulary.names):
        return replace(column, kind="mixed")
    return replace(column, kind="date") if dates_of(vocabulary.names.slice(0, 1000), reading)[1] is None else column
