"""Nothing escapes a rule by being dropped, undefined or tied, and a verdict says what it does not cover."""

from xml.etree.ElementTree import fromstring

import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import evalspec
from evalspec.report.page.html import render_html
from evalspec.report.skipped import skipped
from evalspec.report.text.junit import render_junit
from evalspec.report.text.markdown import render_markdown
from evalspec.report.text.terminal import render_terminal

HEAD = "task binary; target y; positive 1; count k; model m { prediction p }\n"
OUTPUTS = [render_terminal, render_markdown, render_junit, render_html]


def by_slice(results):
    return {check.by and check.by["g"]: check.status for check in results.requirements}


class TestDropped:
    @pytest.fixture
    def run(self, tmp_path):
        lines = ["g,y,p,k", "a,1,1,90", "a,0,0,10", "b,1,1,10", "b,1,,90", "c,1,,50", "d,,1,2", ",1,,1"]
        (tmp_path / "d.csv").write_text("\n".join(lines))
        spec = 'data "d.csv" { drop incomplete }\n' + HEAD
        return lambda text: evalspec.run_text(spec + text, folder=tmp_path).results

    def test_the_share_is_of_each_slices_cases(self, run):
        results = run("require dropped_share <= overall(dropped_share) in each g")
        shares = {check.by["g"]: check.left.value for check in results.requirements}
        assert shares == approx({"a": 0, "b": 0.9, "c": 1, "d": 1, None: 1})
        assert [check.right.value for check in results.requirements] == approx([143 / 253] * 5)
        assert by_slice(results) == {"a": "pass"} | dict.fromkeys(["b", "c", "d", None], "fail")

    @pytest.mark.parametrize("rule", ["accuracy >= 0.9", "fn <= 5", "lowest(recall) >= 0.5 unless disproved"])
    def test_a_slice_with_no_row_left_is_undefined(self, run, rule):
        found = by_slice(run(f"require {rule} in each g"))
        assert found == {"a": "pass", "b": "pass", "c": "undefined", "d": "undefined", None: "skipped"}

    @pytest.mark.parametrize("size", ["n", "positives"])
    def test_no_slice_becomes_too_small_to_check_by_losing_rows(self, run, size):
        found = by_slice(run(f"require recall >= 0.9 in each g having {size} >= 30"))
        assert found == {"a": "pass", "b": "pass", "c": "undefined", "d": "skipped", None: "skipped"}

    def test_so_is_a_class_with_no_row_left(self, tmp_path):
        (tmp_path / "d.csv").write_text("y,p\na,a\nb,b\nb,\nc,\n,a\n")
        spec = 'data "d.csv" { drop incomplete }; task multiclass; target y; model m { prediction p }\n'
        checks = evalspec.run_text(spec + "require recall >= 0.5 for each class", folder=tmp_path).results.requirements
        assert {check.class_: check.status for check in checks} == {"a": "pass", "b": "pass", "c": "undefined"}

    def test_a_rule_on_one_slice_minds_only_that(self, run):
        assert run('require recall >= 0.9 in g "a"').verdict == "pass"
        [check] = run('require recall >= 0.9 in g "c"').requirements
        assert (check.status, check.reason) == ("undefined", "every row here was dropped as incomplete")


@pytest.mark.parametrize(
    ("having", "status"),
    [
        ("precision >= 0.5", "undefined"),
        ("not precision < 0.5", "undefined"),
        ("precision >= 0.5 and n >= 10", "skipped"),
        ("precision >= 0.5 or n >= 9", "fail"),
    ],
)
def test_only_a_having_that_is_false_skips(evaluate, having, status):
    results = evaluate(f"{HEAD}require recall >= 0.8 in each g having {having}", ["g,y,p,k", "a,1,1,20", "b,1,0,9"])
    assert by_slice(results) == {"a": "pass", "b": status}


class TestExtremes:
    def checks(self, evaluate, rule, small="a", large="b", found=32):
        lines = ["g,y,p,k", f"{small},1,1,{found}", f"{small},1,0,{40 - found}", f"{large},1,1,800", f"{large},1,0,200"]
        checks = evaluate(f"{HEAD}classes 0, 1; require {rule} with confidence in each g", lines).requirements
        return sorted(checks, key=lambda check: check.by["g"] != small)

    @pytest.mark.parametrize(
        "rule",
        ["recall >= highest(recall) - 0.12", "highest(recall) - lowest(recall) <= 0.1", "lowest(recall) >= 0.75"],
    )
    def test_names_do_not_decide_a_tie(self, evaluate, rule):
        one, other = self.checks(evaluate, rule), self.checks(evaluate, rule, "b", "a")
        assert [check.difference for check in one] == [check.difference for check in other]
        assert one[0].status == "inconclusive"

    def test_a_tie_takes_the_widest_interval(self, evaluate):
        for check in self.checks(evaluate, "highest(recall) <= 0.85", "b", "a"):
            assert (check.left.lower, check.left.upper) == approx(proportion_confint(32, 40, method="wilson"))

    @pytest.mark.parametrize("found", [31, 32, 33])
    def test_an_extreme_has_one_interval_in_all_checks(self, evaluate, found):
        small, large = self.checks(evaluate, "highest(recall) <= 0.85", found=found)
        assert (small.left, small.difference, small.status) == (large.left, large.difference, "inconclusive")

    def test_a_small_slice_does_not_pass_by_being_just_ahead(self, evaluate):
        small, _ = self.checks(evaluate, "recall >= highest(recall) - 0.1", found=33)
        low, high = proportion_confint(33, 40, method="wilson")[0], proportion_confint(800, 1000, method="wilson")[1]
        newcombe = 0.025 - ((0.825 - low) ** 2 + (high - 0.8) ** 2) ** 0.5
        assert (small.status, small.difference.lower) == ("inconclusive", approx(newcombe + 0.1))

    def test_nor_does_a_small_class(self, evaluate):
        spec = HEAD + "require recall >= highest(recall) - 0.1 with confidence for each class"
        checks = evaluate(spec, ["y,p,k", "0,0,800", "0,1,200", "1,1,33", "1,0,7"]).requirements
        assert (checks[1].difference.value, checks[1].status) == (approx(0.1), "inconclusive")

    @pytest.mark.parametrize(("small", "large"), ["ab", "ba"])
    def test_of_groups_that_are_selected_alike_the_largest_is_the_reference(self, evaluate, small, large):
        lines = ["g,y,p,k", f"{small},1,1,20", f"{small},0,0,20", f"{large},1,1,200", f"{large},0,0,200"]
        assert evaluate(HEAD + "fairness by g", lines).models["m"].fairness[0].reference == {"g": large}


class TestBesideTheVerdict:
    LINES = ("g,y,p,k", "big,1,1,30", *(f"s{i},1,0,3" for i in range(40)))

    def test_every_output_says_what_was_skipped(self, evaluate):
        rules = "require recall >= 0.8 in each g having positives >= 30; require recall >= previous(recall)"
        results = evaluate(f'{HEAD}previous "last/results.json" optional; {rules}', self.LINES)
        lines = ['the previous record "last/results.json" does not exist']
        lines += ["rule 1 skipped 40 of 41 slices, with 80% of the rows"]
        assert skipped(results) == lines
        assert render_terminal(results).endswith(
            f"PASS (1 of 1 requirement met, 1 requirement skipped; {'; '.join(lines)})"
        )
        assert [own.get("value") for own in fromstring(render_junit(results)).iter("property")] == ["pass", *lines]
        for render in OUTPUTS:
            assert "40 of 41 slices, with 80% of the rows" in render(results)
            assert "last/results.json" in render(results)

    def test_rules_that_skip_alike_share_a_line_and_models_that_differ_do_not(self, evaluate):
        spec = HEAD + "model other { prediction q }\n"
        spec += "".join(f"require {name} >= 0.5 for each class having positives >= 30\n" for name in ("recall", "f1"))
        spec += "require recall >= 0.5 for each class having tp >= 5"
        assert skipped(evaluate(spec, ["y,p,q,k", "0,0,0,70", "1,1,0,10"])) == [
            "rules 1, 2 skipped 1 of 2 classes, with 12.5% of the rows",
            "rule 3 skipped 1 of 2 classes, with 12.5% of the rows (other)",
        ]


@pytest.mark.parametrize("render", OUTPUTS)
def test_a_widened_interval_shows_its_own_level(evaluate, render):
    lines = ["g,y,p,k", "a,1,1,90", "a,1,0,10", "b,1,1,50", "b,1,0,50", "c,1,1,9"]
    results = evaluate(HEAD + "classes 0, 1; require recall >= 0.8 unless disproved in each g", lines)
    assert [check.confidence for check in results.requirements] == approx([1 - 0.05 / 3] * 3)
    assert "(98.3% interval)" in render(results)
    assert "its 95% interval" not in render(results)


@pytest.mark.parametrize("truth", ["", "target y"])
def test_a_model_that_gives_every_row_one_label_is_pointed_out(evaluate, truth):
    spec = f"task binary; {truth}; positive 1; model a {{ score s; threshold 5 }}; model b {{ score s; threshold 7 }}"
    findings = evaluate(spec, ["y,s", ("1,8", 5), ("0,6", 5)]).findings
    assert [(own.model, own.values["label"]) for own in findings if own.code == "one_label"] == [("a", "1")]
