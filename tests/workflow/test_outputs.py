import errno
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalspec.diagnostics import EvalspecError
from evalspec.report.files import atomic
from evalspec.report.files.atomic import put_in_place


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_default_folder_is_named_after_the_spec(command, classifier):
    classifier()
    assert command("run s.eval --format 'HTML, md,junit'").status == 0
    assert names("reports/s") == ["junit.xml", "report.html", "results.json", "summary.md"]


def test_an_unknown_format_is_refused_before_the_data_is_read(command, classifier):
    classifier()
    Path("d.csv").unlink()
    done = command("run s.eval --format html,docx")
    assert done.status == 2
    assert 'unknown format "docx"' in done.err


@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 3), ("replace", 5)])
def test_a_failure_at_any_step_changes_nothing(method, calls, monkeypatch, write, snapshot):
    write("out/a", "old a")
    write("out/c", "old c")
    before = snapshot("out")
    real = getattr(Path, method)
    for failing in range(calls):
        steps = iter(range(100))

        def sometimes(*arguments, failing=failing, steps=steps):
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments)

        monkeypatch.setattr(Path, method, sometimes)
        with pytest.raises(EvalspecError, match="No space left"):
            put_in_place({Path("out", name): b"new" for name in "abc"})
        assert snapshot("out") == before


@pytest.fixture
def interruptible():
    """A background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_waits_until_every_file_has_landed(interruptible, monkeypatch, write, snapshot):
    write("out/a", "old")
    real = Path.replace

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        put_in_place({Path("out/a"): b"new", Path("out/b"): b"new"})
    assert snapshot("out") == {Path("out/a"): b"new", Path("out/b"): b"new"}


def test_runs_into_one_folder_take_turns(monkeypatch, snapshot):
    real, landed = Path.replace, []

    def slowly(source, target):
        time.sleep(0.002)
        if target.parent.name == "out":
            landed.append(source.read_bytes())
        return real(source, target)

    monkeypatch.setattr(Path, "replace", slowly)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put_in_place, [{Path("out", name): b"%d" % run for name in "abc"} for run in range(4)]))
    assert len(landed) == 12
    assert landed[0::3] == landed[1::3] == landed[2::3]
    assert snapshot("out") == {Path("out", name): landed[-1] for name in "abc"}


def test_a_folder_that_a_killed_run_left_locked_is_named(monkeypatch, write):
    monkeypatch.setattr(atomic, "PATIENCE", 0.05)
    kept = write(f"out/{atomic.STAGING}/old-0", "the earlier report")
    with pytest.raises(EvalspecError, match=f"remove out.{atomic.STAGING}"):
        put_in_place({Path("out/a"): b"new"})
    assert kept.exists()


def test_files_are_drafted_in_a_folder_as_open_as_their_own(monkeypatch):
    real, modes = Path.replace, []
    monkeypatch.setattr(Path, "replace", lambda old, new: modes.append(old.parent.stat().st_mode) or real(old, new))
    put_in_place({Path("out/a"): b"new"})
    assert modes == [Path("out").stat().st_mode]


def test_a_private_file_stays_private(write):
    path = write("out/a", "old")
    path.chmod(0o600)
    put_in_place({path: b"new"})
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failed_run_leaves_earlier_outputs(command, classifier, write, snapshot):
    classifier()
    command("run s.eval --out out --format md")
    before = snapshot("out")
    write("d.csv", "y,q", "1,1")
    assert command("run s.eval --out out --format md").status == 2
    assert snapshot("out") == before


@pytest.mark.parametrize("out", ["last", "last/../last", "link"])
def test_a_previous_record_is_never_overwritten(out, command, classifier, snapshot):
    classifier('previous "last/results.json" optional', "require recall >= previous(recall)")
    assert command("run s.eval --out last --format json").status == 0
    Path("link").symlink_to("last")
    before = snapshot("last")
    done = command(f"run s.eval --out {out} --format json")
    assert done.status == 2
    assert "input of this run" in done.err
    assert snapshot("last") == before


def test_a_spec_with_an_outputs_name_is_never_overwritten(command, classifier):
    classifier().rename("summary.md")
    assert command("run summary.md --out . --format md").status == 2
    assert "task binary" in Path("summary.md").read_text()


def test_a_file_or_folder_in_the_way_is_named(command, classifier):
    classifier()
    assert "d.csv is not a folder" in command("run s.eval --out d.csv/out").err
    Path("out/report.html").mkdir(parents=True)
    assert "not an ordinary file" in command("run s.eval --out out").err


def test_a_report_of_other_results_is_set_aside(command, classifier, write):
    classifier()
    command("run s.eval --out out --format html,md")
    write("out/junit.xml", '<testsuites name="pytest tests"/>')
    report = Path("out/report.html").read_bytes()
    command("run s.eval --out out --format json")
    assert names("out") == ["junit.xml", "report.html", "results.json", "summary.md"]

    classifier(found=8)
    done = command("run s.eval --out out --format md")
    assert names("out") == ["junit.xml", "report.outdated.html", "results.json", "summary.md"]
    assert Path("out/report.outdated.html").read_bytes() == report
    assert "report.outdated.html" in done.err


def test_without_pango_only_a_pdf_asked_for_by_name_is_an_error(command, classifier, monkeypatch, tmp_path_factory):
    classifier()
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    broken = tmp_path_factory.mktemp("broken")
    (broken / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(broken)
    assert command("run s.eval --out out --format html,pdf").status == 2
    assert not Path("out").exists()

    done = command("run s.eval --out out")
    assert done.status == 0
    assert names("out") == ["report.html", "results.json"]
    [line] = done.err.splitlines()
    assert "libpango" in line
