"""`check`, `fmt`, `metrics`, and the command line itself."""

from pathlib import Path

import pytest

from evalspec.tasks.catalogue import aliases, find_metric, metric_names


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("", "COMMAND"),
        ("rn s.eval", "invalid choice"),
        ("run s.eval --set floor", "NAME=VALUE"),
        ("run gone.eval", "gone.eval"),
        ("run .", "directory"),
        ("check gone.eval", "gone.eval"),
        ("check empty", "no .eval file"),
        ("fmt gone.eval", "gone.eval"),
        ("init gone.csv --target y", "gone.csv"),
        ("verify s.eval gone.json", "gone.json"),
        ("verify s.eval d.csv", "d.csv"),
        ("diff s.eval", "two files"),
        ("diff s.eval a.json", "two of a kind"),
        ("diff --base HEAD s.eval", "git repository"),
        ("predict s.eval d.csv", "no learner"),
        ("metrics recal", '"recall"'),
    ],
)
def test_misuse_is_explained_on_standard_error(line, says, command, classifier):
    classifier()
    Path("empty").mkdir()
    done = command(line)
    assert (done.status, done.out) == (2, "")
    assert says in done.err


def test_check_reports_every_file_and_reads_no_data(command, classifier):
    classifier("metrics recal").rename("a.eval")
    classifier("metrics precison").rename("b.eval")
    classifier()
    Path("d.csv").unlink()
    assert command("check s.eval").status == 0
    done = command("check a.eval s.eval b.eval")
    assert done.status == 2
    assert "a.eval:6:9" in done.err
    assert "b.eval:6:9" in done.err


def test_a_policy_is_checked_through_the_specs_that_use_it(command, classifier, write):
    classifier('use "policy/a.eval"')
    write("policy/a.eval", 'use "b.eval"')
    write("policy/b.eval", "require recall >= 0.5")
    write(".hidden/c.eval", "not a spec")
    assert command("check .") == (0, "3 files: no errors\n", "")
    write("policy/b.eval", "require recal >= 0.5")
    assert command("check .").err.count("error:") == 1


def test_files_that_only_use_each_other_are_still_checked(command, write):
    write("a.eval", 'use "b.eval"')
    write("b.eval", 'use "a.eval"')
    assert command("check .").status == 2


def test_fmt_check_changes_nothing_and_fmt_settles(command, write, snapshot):
    path = write("specs/a.eval", "metrics   mae,rmse # why")
    before = snapshot(".")
    assert command("fmt --check specs").status == 1
    assert snapshot(".") == before
    assert command("fmt specs").status == 0
    assert path.read_text().startswith("metrics mae, rmse ")
    assert snapshot(".").keys() == before.keys()
    assert command("fmt --check specs").status == 0


def test_fmt_leaves_a_broken_file_and_formats_the_rest(command, write):
    broken, sound = write("a.eval", "model   m {"), write("b.eval", "task   binary")
    assert command("fmt a.eval b.eval").status == 2
    assert (broken.read_text(), sound.read_text()) == ("model   m {\n", "task binary\n")


def test_fmt_keeps_windows_line_ends_and_links(command, write):
    path = write("a.eval", "task   binary\r", "target y\r")
    Path("link.eval").symlink_to("a.eval")
    command("fmt link.eval")
    assert path.read_bytes() == b"task binary\r\ntarget y\r\n"
    assert command("fmt --check a.eval").status == 0


def test_every_metric_is_listed_and_explains_itself(command):
    listed = {line.split()[0].partition("(")[0] for line in command("metrics").out.splitlines() if line}
    assert listed >= set(metric_names())
    for name in [*metric_names(), *aliases()]:
        assert find_metric(name).formula in command(f"metrics {name}").out
    assert command("metrics 'FBETA(2)'").out == command("metrics fbeta").out


def test_the_wrong_file_for_a_spec(classifier, command):
    classifier()
    assert command("run d.csv").err.count("error") == 1
    assert "evalspec init d.csv --target" in command("run d.csv").err
    assert 'did you mean "s.eval"' in command("run s").err


@pytest.mark.parametrize("line", ["check .", "fmt --check .", "check work"])
def test_a_folder_leaves_out_what_git_ignores_and_binary_files(line, command, write, git):
    git("init")
    write(".gitignore", "venv/", "*.draft.eval")
    whole = 'data "d.csv"', "task regression", "target y", "model m {", "  prediction p", "}"
    write("work/s.eval", *whole)
    write("work/tracked.draft.eval", *whole)
    git("add -f work/tracked.draft.eval")
    for name in ("work/venv/lib/x.eval", "work/new.draft.eval", "work/inner/scratch/x.eval"):
        write(name, "not a spec {")
    git("init work/inner")
    write("work/inner/.gitignore", "scratch")
    Path("work/log.eval").write_bytes(b"PK\x03\x04\x14\0\0\0header.json")
    done = command(line)
    assert (done.status, done.out.split(":")[0]) == (0, "2 files")
    assert [command(f"check work/{name}").status for name in ("log.eval", "new.draft.eval")] == [2, 2]
    assert "x.eval:1" in command("check work/venv").err


def test_a_spec_saved_as_utf16_is_not_taken_for_a_binary_file(command, classifier):
    Path("wide.eval").write_text(classifier().read_text(), "utf-16")
    assert "wide.eval" in command("check .").err
