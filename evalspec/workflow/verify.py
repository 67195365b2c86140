"""`evalspec verify`."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from evalspec import api, progress
from evalspec.diagnostics import Diagnostic, EvalspecError, Place
from evalspec.report.brief import counted, overrides
from evalspec.report.stored import Stored, open_stored, record_at
from evalspec.version import VERSION
from evalspec.workflow import console
from evalspec.workflow.pages import page_differences
from evalspec.workflow.records import record_differences


def verify(spec: api.PathLike, record: api.PathLike, *, table: Any = None, scheduler: Any = None) -> list[str]:
    """Run a spec again with the parameters of a record or report, and name everything that differs.

    An empty list confirms it. `table` and `scheduler` are as for `run`.
    """
    path = record_at(Path(record))
    return _compare(Path(spec), _open(path), str(path), table, scheduler)


def verify_command(spec: Path, record: Path, scheduler: str | None) -> bool:
    record = record_at(record)
    stored = _open(record)
    with progress.shown():
        differences = _compare(spec, stored, str(record), None, scheduler)
    provenance = stored.results.provenance
    if not differences:
        what = "every number agrees" if stored.kind == "json" else "every number agrees, and so do the pages"
        verdict = "; ".join([stored.results.verdict.upper(), *overrides(stored.results)])
        console.say(f"Verified {record}: the spec and the data are unchanged, {what}.", f"Its verdict: {verdict}")
        return True
    console.say(*differences, "")
    if provenance.evalspec != VERSION:
        console.say(f"It was made by evalspec {provenance.evalspec}, and this is {VERSION}: try that version.")
    names = dict.fromkeys(line.partition(": ")[0] for line in differences)
    known = {str(record), *(file.path for file in provenance.specs), *(file.path for file in provenance.files)}
    changed = ", ".join(name for name in names if name in known)
    console.say(f"NOT verified: {counted(len(differences), 'difference')}" + (f"; changed: {changed}" * bool(changed)))
    return False


def _open(record: Path) -> Stored:
    return open_stored(record.read_bytes(), str(record))


def _compare(spec: Path, stored: Stored, path: str, table: Any, scheduler: Any) -> list[str]:
    provenance = stored.results.provenance
    if table is None and any(file.role == "table" for file in provenance.files):
        hint = "call evalspec.verify(spec, record, table=...) with the same table"
        raise EvalspecError(Diagnostic("this run was on a table in Python, not on files", Place(path), hint))
    params = {name: _as_meant(value) for name, value in provenance.params.items() if name in provenance.overridden}
    now = api.run(spec, params=params, table=table, scheduler=scheduler)
    return record_differences(stored.results, now.results) + page_differences(stored, path)


def _as_meant(value: float | str) -> str:
    """A record keeps only the value of `--set limit=300%`, and a bare 3 may be refused as a limit."""
    return value if isinstance(value, str) else f"{Decimal(repr(value)).scaleb(2):f}%"
