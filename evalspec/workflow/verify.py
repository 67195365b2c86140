"""`evalspec verify`."""

from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from evalspec import api, progress
from evalspec.diagnostics import Diagnostic, EvalspecError, Place
from evalspec.report.brief import counted, overrides, shortened
from evalspec.report.stored import Stored, open_stored, record_at
from evalspec.version import VERSION
from evalspec.workflow import console
from evalspec.workflow.pages import page_differences
from evalspec.workflow.records import record_differences


class _Outcome(NamedTuple):
    path: str
    stored: Stored
    differences: list[str]
    doubts: list[str]  # wording and pages that differ, as those of another version may

    @property
    def objections(self) -> list[str]:
        """Anyone can write another version into a record, so no report passes with words that cannot be confirmed."""
        return self.differences + (self.doubts if self.stored.kind != "json" else [])


def verify(spec: api.PathLike, record: api.PathLike, *, table: Any = None, scheduler: Any = None) -> list[str]:
    """Run a spec again with the parameters of a record or report, and name everything that differs.

    An empty list confirms it. `table` and `scheduler` are as for `run`.
    """
    return _compare(Path(spec), Path(record), table, scheduler).objections


def verify_command(spec: Path, record: Path, scheduler: str | None) -> bool:
    with progress.shown():
        outcome = _compare(spec, record, None, scheduler)
    results, lines = outcome.stored.results, [*outcome.differences]
    version = results.provenance.evalspec
    if outcome.doubts:
        lines += [f"Made by evalspec {version}, and this is {VERSION}. These may be changes between the two, or edits:"]
        lines += [f"  {line}" for line in shortened(outcome.doubts, 30)]
    elif outcome.differences and version != VERSION:
        lines += [f"It was made by evalspec {version}, and this is {VERSION}: try that version."]
    lines += [""] * bool(lines) + [_conclusion(outcome)]
    if not outcome.differences:
        whose = "Its record's" if outcome.objections else "Its"
        lines += [f"{whose} verdict: {'; '.join([results.verdict.upper(), *overrides(results)])}"]
    console.say(*lines)
    return not outcome.objections


def _conclusion(outcome: _Outcome) -> str:
    path, stored, differences, doubts = outcome
    provenance = stored.results.provenance
    if differences:
        names = dict.fromkeys(line.partition(": ")[0] for line in differences)
        known = {path, *(file.path for file in provenance.specs), *(file.path for file in provenance.files)}
        changed = ", ".join(name for name in names if name in known)
        return f"NOT verified: {counted(len(differences), 'difference')}" + f"; changed: {changed}" * bool(changed)
    agreed = "the spec and the data are unchanged, every number agrees"
    if outcome.objections:
        return (
            f"NOT verified in full: for the record inside {path}, {agreed}, and so does each finding's code. "
            f"Only evalspec {provenance.evalspec} can confirm that the pages are as it drew them."
        )
    if doubts:
        return f"Verified {path}, but for the wording above: {agreed}, and so does each finding's code."
    return f"Verified {path}: {agreed}{', and so do the pages' * (stored.kind != 'json')}."


def _compare(spec: Path, record: Path, table: Any, scheduler: Any) -> _Outcome:
    record = record_at(record)
    path, stored = str(record), open_stored(record.read_bytes(), str(record))
    provenance = stored.results.provenance
    if table is None and any(file.role == "table" for file in provenance.files):
        hint = "call evalspec.verify(spec, record, table=...) with the same table"
        raise EvalspecError(Diagnostic("this run was on a table in Python, not on files", Place(path), hint))
    params = {name: _as_meant(value) for name, value in provenance.params.items() if name in provenance.overridden}
    now = api.run(spec, params=params, table=table, scheduler=scheduler)
    found, pages = record_differences(stored.results, now.results), page_differences(stored, path)
    if provenance.evalspec == VERSION:
        return _Outcome(path, stored, [each.line for each in found] + pages, [])
    differences = [each.line for each in found if not each.in_wording]
    return _Outcome(path, stored, differences, [each.line for each in found if each.in_wording] + pages)


def _as_meant(value: float | str) -> str:
    """A record keeps only the value of `--set limit=300%`, and a bare 3 may be refused as a limit."""
    return value if isinstance(value, str) else f"{Decimal(repr(value)).scaleb(2):f}%"
