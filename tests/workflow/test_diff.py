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

    def test_a_spec_in_a_submodule_is_not_new(self, command, classifier, write, git):
        write(
            "upstream/t.eval", strict := Path("s.eval").read_text().replace('use "policy/p.eval"', "require f1 >= 0.8")
        )
        for line in ("init", "add .", "commit -m spec"):
            git(f"-C upstream {line}")
        git("submodule add ./upstream shared")
        git("commit -am second")
        write("shared/t.eval", strict.replace("0.8", "0.7"))
        assert "shared/t.eval: may be easier" in command("diff --base HEAD .").out

    def test_another_tools_log_is_no_spec(self, command, git):
        Path("log.eval").write_bytes(b"PK\3\4\0\0")
        git("add .")
        git("commit -m log")
        assert command("diff --base HEAD .") == (0, "s.eval: the same in meaning\n", "")

    @pytest.mark.parametrize("given", ["s.eval", "."])
    @pytest.mark.parametrize("was_link", [False, True])
    @pytest.mark.parametrize("name", ["s.eval", "policy", "policy/p.eval"])
    def test_links_are_followed_as_they_were(self, name, was_link, given, command, classifier, write, git):
        classifier('use "policy/p.eval"', "require f1 >= 0.8")
        for folder, floor in [(".strict", 0.8), (".loose", 0.1)]:
            write(f"{folder}/policy/p.eval", f"require recall >= {floor}")
            write(f"{folder}/s.eval", Path("s.eval").read_text().replace("0.8", str(floor)))

        def link(folder):
            git(f"rm -rfq {name}")
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).symlink_to("../" * name.count("/") + f"{folder}/{name}")

        if was_link:
            link(".strict")
        git("add .")
        git("commit -m second")
        assert command(f"diff --base HEAD {given}").status == 0
        link(".loose")
        done = command(f"diff --base HEAD {given}")
        assert done.status == 1
        assert "rule loosened" in done.out

    def test_a_link_does_not_make_two_files_of_then_one(self, command, classifier, write, git):
        write("loose.eval", "require recall >= 0.1")
        classifier('use "loose.eval"', 'use "policy/p.eval"')
        git("add .")
        git("commit -m second")
        Path("policy/p.eval").unlink()
        Path("policy/p.eval").symlink_to("../loose.eval")
        assert "rule dropped: require recall >= 0.8" in command("diff --base HEAD s.eval").out

    def test_a_link_into_another_repository_hides_nothing(self, command, classifier, write, git):
        write("other/s.eval", classifier().read_text())
        for line in ("init", "add .", "commit -m spec"):
            git(f"-C other {line}")
        Path("s.eval").unlink()
        Path("s.eval").symlink_to("other/s.eval")
        assert "rule dropped" in command("diff --base HEAD s.eval").out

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


def test_findings_that_share_a_code_are_told_apart(command, classifier):
    classifier("param a = 1", "param b = 1", "param c = 1")
    for out, settings in [("old", "--set c=2"), ("new", "--set a=2 --set b=2 --set c=2"), ("third", "--set c=3")]:
        command(f"run s.eval --out {out} --format json {settings}")
    assert command("diff old new").out.count("new: ") == 2
    assert command("diff new old").out.count("gone: ") == 2
    assert command("diff old third").out.count("changed: ") == 1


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
