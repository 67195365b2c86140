"""`evalspec diff`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalspec.diagnostics import Diagnostic, EvalspecError, Place
from evalspec.language.changes.rules import Change, change
from evalspec.language.diff import diff_specs
from evalspec.language.load import load_spec
from evalspec.language.reading.sources import Read, Resolve, read_bytes, real_path, used_files, used_path
from evalspec.language.spec import Spec
from evalspec.workflow import console
from evalspec.workflow.folders import SUFFIX, is_binary, specs_under
from evalspec.workflow.specs import parts_of_others

if TYPE_CHECKING:
    from evalspec.workflow.git import Revision

_RECORD_SUFFIXES = (".json", ".html", ".htm", ".pdf")


def diff(paths: Sequence[Path], base: str | None) -> bool:
    """False when a spec became easier to pass, or a run passes less."""
    if base is not None:
        return all([_against_revision(path, base) for path in paths])  # noqa: C419 (each one is to be reported)
    if len(paths) != 2:
        raise EvalspecError(Diagnostic("diff compares two files", hint="give OLD and NEW, or --base REV and a file"))
    old, new = paths
    if old.is_dir() or new.is_dir():
        from evalspec.report.files.stored import record_at

        old, new = record_at(old), record_at(new)
    if _is_record(old) != _is_record(new):
        raise EvalspecError(Diagnostic("one of these is a spec and the other a record", hint="give two of a kind"))
    if _is_record(new):
        return _diff_records(old.read_bytes(), str(old), new)
    return _report(diff_specs(load_spec(old, needs_data=False), load_spec(new, needs_data=False)), new)


def _is_record(path: Path) -> bool:
    return path.suffix.lower() in _RECORD_SUFFIXES


def _report(changes: Sequence[Change], path: Path) -> bool:
    easier = [change.text for change in changes if change.easier]
    lines = [f"  changed: {change.text}" for change in changes if not change.easier]
    lines += [f"  EASIER:  {text}" for text in easier]
    otherwise = "changed, and no easier to pass" if changes else "the same in meaning"
    console.say(f"{path}: {'may be easier to pass' if easier else otherwise}", *lines)
    if easier:
        console.annotate("error", "This spec may be easier to pass", "\n".join(easier), Place(str(path)))
    return not easier


def _diff_records(old_content: bytes, old_name: str, path: Path) -> bool:
    from evalspec.report.files.stored import open_stored
    from evalspec.report.text.terminal import render_section
    from evalspec.workflow.run_diff import movement, passes_less

    old, new = open_stored(old_content, old_name).results, open_stored(path.read_bytes(), str(path)).results
    sections = movement(old, new)
    for section in sections:
        console.show(render_section(section, colour=console.wants_colour()) + "\n")
    verdict = f"{new.verdict}, as before" if old.verdict == new.verdict else f"{old.verdict} -> {new.verdict}"
    worse = passes_less(old, new)
    console.say(f"Verdict: {verdict}." + " The new run passes less." * worse + " No metric moved." * (not sections))
    return not worse


def _against_revision(path: Path, base: str) -> bool:
    from evalspec.workflow.git import Revision

    revision = Revision.near(base, path)
    was_file, inside = revision.has_file(path), list(revision.files_under(path))
    if not (was_file or inside or path.exists()):
        raise EvalspecError(Diagnostic(f"there is no such file, now or at {base}", Place(str(path))))
    if _is_record(path) and was_file:
        return _diff_records(revision.read(path), f"{base}:{path}", path)
    if path.is_file():
        return _spec_against(revision, path, was_there=was_file)
    named = [path / file for file in inside if file.suffix == SUFFIX and not _is_hidden(file)]
    specs = [file for file in named if revision.has_file(file) and not is_binary(revision.read(file))]
    then = _whole_specs([path] if was_file else specs, revision.read, revision.resolve)
    now = _whole_specs(specs_under(path) if path.is_dir() else [], read_bytes, real_path)
    if not (then or now):
        raise EvalspecError(Diagnostic(f"there is no {SUFFIX} file here, now or at {base}", Place(str(path))))
    outcomes = [
        _spec_against(revision, spec, was_there=spec in then)
        if spec in now
        else _report([Change("the spec was removed or renamed", easier=True)], spec)
        for spec in sorted(then | now)
    ]
    return all(outcomes)


def _is_hidden(file: Path) -> bool:
    return any(folder.startswith(".") for folder in file.parent.parts)


def _whole_specs(files: Iterable[Path], read: Read, resolve: Resolve) -> set[Path]:
    """Leaves out those that others use: a change to one shows in each spec that uses it."""
    resolved = {file: resolve(file) for file in files}
    parts = parts_of_others({whole: used_files(file, read=read, resolve=resolve) for file, whole in resolved.items()})
    return {file for file, whole in resolved.items() if whole not in parts}


def _spec_against(revision: "Revision", path: Path, *, was_there: bool) -> bool:
    if not was_there:
        console.say(f"{path}: new since {revision.name}")
        return True
    new = load_spec(path, needs_data=False)
    old = _spec_then(revision, path)
    return _report([*diff_specs(old, new), *_previous_changes(revision, old, new)], path)


def _previous_changes(revision: "Revision", old: Spec, new: Spec) -> Iterator[Change]:
    """The `previous` record sets the limits of its rules, so to approve another is to change them."""
    if not (old.previous and new.previous):
        return
    then, now = (used_path(own.file.folder, own.file.written) for own in (old.previous, new.previous))
    if not revision.has_file(then):
        return
    subject = f'the previous record "{new.previous.file.written}"'
    if not now.is_file():
        yield Change(f"{subject} was removed", easier=True)
    elif revision.read(then).splitlines() != now.read_bytes().splitlines():
        yield change(f"{subject} was replaced", "unsure")


def _spec_then(revision: "Revision", path: Path) -> Spec:
    try:
        return load_spec(path, needs_data=False, read=revision.read, resolve=revision.resolve)
    except EvalspecError as error:
        heading = Diagnostic(f"{path} cannot be compared: at {revision.name} it had the errors below")
        raise EvalspecError(heading, *error.diagnostics) from error
