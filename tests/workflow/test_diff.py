from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("rule", "status", "says"),
    [
        ("require   recall >= 80% # tidied", 0, "the same in meaning"),
        ("require recall >= 0.9", 0, "changed:"),
        ("require recall >= 0.7", 1, "EASIER:"),
        ("", 1, "EASIER:"),
    ],
)
def test_two_specs(rule, status, says, command, classifier):
    classifier("require recall >= 0.8").rename("old.eval")
    classifier(rule)
    done = command("diff old.eval s.eval")
    assert done.status == status
    assert says in done.out


@pytest.fixture
def committed(classifier, write, git):
    classifier('use "policy/p.eval"')
    write("policy/p.eval", "require recall >= 0.8")
    git("init")
    git("add .")
    git("commit -m first")


@pytest.mark.usefixtures("committed")
class TestAgainstARevision:
    @pytest.mark.parametrize("path", ["s.eval", "."])
    def test_a_used_file_is_read_as_it_was_then(self, path, command, write):
        assert command(f"diff --base HEAD {path}") == (0, "s.eval: the same in meaning\n", "")
        write("policy/p.eval", "require recall >= 0.7")
        done = command(f"diff --base HEAD {path}")
        assert done.status == 1
        assert "recall" in done.out

    def test_from_another_folder(self, command, write, monkeypatch):
        write("policy/p.eval", "require recall >= 0.7")
        monkeypatch.chdir("policy")
        assert command("diff --base HEAD ../s.eval").status == 1

    def test_a_new_spec_passes_and_a_removed_one_does_not(self, command):
        Path("s.eval").rename("t.eval")
        assert command("diff --base HEAD t.eval") == (0, "t.eval: new since HEAD\n", "")
        assert command("diff --base HEAD s.eval").status == 1
        assert command("diff --base HEAD .").status == 1

    @pytest.mark.parametrize("line", ["--base nowhere s.eval", "--base=--output=x s.eval", "--base HEAD typo.eval"])
    def test_a_mistyped_name_is_no_pass(self, line, command):
        assert command(f"diff {line}").status == 2

    def test_a_policy_in_a_submodule_is_read_at_its_pinned_commit(self, command, classifier, write, git):
        write("upstream/p.eval", "require recall >= 0.8")
        for line in ("init", "add .", "commit -m policy"):
            git(f"-C upstream {line}")
        git("submodule add ./upstream shared")
        classifier('use "shared/p.eval"')
        git("commit -am second")
        assert command("diff --base HEAD s.eval").status == 0
        write("shared/p.eval", "require recall >= 0.7")
        git("-C shared commit -am looser")
        assert command("diff --base HEAD s.eval").status == 1

    def test_a_committed_record(self, command, classifier, git):
        classifier("require recall >= 0.8", found=9)
        command("run s.eval --out out --format json")
        git("add out")
        git("commit -m record")
        classifier("require recall >= 0.8", found=5)
        command("run s.eval --out out --format json")
        assert command("diff --base HEAD out/results.json").status == 1


@pytest.fixture
def two_runs(command, classifier):
    def diff(old_rules, old_found, new_rules, new_found):
        for out, rules, found in [("old", old_rules, old_found), ("new", new_rules, new_found)]:
            classifier(rules, found=found)
            command(f"run s.eval --out {out} --format json")
        return command("diff old/results.json new/results.json")

    return diff


def test_a_move_is_measured_against_the_old_interval(two_runs):
    rule = "require recall >= 0.8"
    out = two_runs(rule, 9, rule, 5).out
    assert "d.csv: changed" in out
    # Wilson's interval for 9 of 10 starts at 0.5958: a margin of 0.3042.
    assert "-0.400, worse, outside the old interval (1.32 of its margin)" in out
    assert "pass -> fail: require recall >= 0.8" in out
    assert "+0.100, better, inside the old interval" in two_runs(rule, 7, rule, 8).out


@pytest.mark.parametrize(
    ("old_rules", "old_found", "new_rules", "new_found", "status"),
    [
        ("require recall >= 0.8", 9, "require recall >= 0.8", 9, 0),
        ("require recall >= 0.8", 9, "require recall >= 0.8", 8, 0),
        ("require recall >= 0.8", 9, "require recall >= 0.8", 5, 1),
        ("require recall >= 0.8", 5, "require recall >= 0.8", 9, 0),
        ("require recall >= 0.8", 9, "require recall >= 0.85", 9, 0),
        ("require recall >= 0.8", 9, "", 9, 1),
        ("warn unless recall >= 0.8", 9, "warn unless recall >= 0.8", 5, 0),
        ("require n > 99; require recall >= 0.8", 9, "require n > 99; require recall >= 0.8", 5, 1),
        ("require recall >= 0.6 with confidence", 10, "require recall >= 0.6 with confidence", 7, 1),
    ],
)
def test_a_run_that_passes_less(old_rules, old_found, new_rules, new_found, status, two_runs):
    assert two_runs(old_rules, old_found, new_rules, new_found).status == status
