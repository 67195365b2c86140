"""What `verify` lets a later version correct, and what an edited version number cannot buy."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

import evalspec
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.evaluation import run
from evalspec.version import VERSION

EARLIER = "0.0.1"
UNSURE = "recall >= 0.6 with confidence"  # 7 of 10: the interval holds 0.6


@pytest.fixture
def verified(command, classifier):
    """Verifies a record after an edit, as one of the given version."""

    def verify(change, *statements, version=EARLIER):
        classifier("metric cost = fn + fp", "metrics recall, cost", "slice by region", *statements)
        results = json.loads(evalspec.run("s.eval").to_json())
        change(results)
        results["provenance"]["evalspec"] = version
        Path("results.json").write_text(json.dumps(results))
        return command("verify s.eval results.json")

    return verify


def recall(results):
    return results["models"]["m"]["metrics"]["recall"]


def narrow(results):
    results["requirements"][0]["difference"].update(lower=0.05, upper=0.15)


def narrow_and_pass(results):
    narrow(results)
    results["requirements"][0]["status"] = "pass"


@pytest.mark.parametrize(
    ("change", "listed"),
    [
        (lambda results: recall(results).update(lower=0.6), "recall.lower: 0.6 recorded, 0.39"),
        (lambda results: recall(results).update(lower=None, upper=None), "lower null recorded, 0.39"),
        (lambda results: recall(results).update(p_value=0.5, test="wald"), "p_value 0.5 recorded"),
        (lambda results: results["findings"].clear(), "findings[small_sample]: nothing recorded"),
        (lambda results: results["findings"][0].update(message="All is well."), '"All is well." recorded'),
        (lambda results: results["findings"].append(results["findings"][0]), "nothing now"),
        (lambda results: results["definitions"]["recall"].update(meaning="Found.", interval="x"), '"Found." recorded'),
        (lambda results: results["models"]["m"].pop("per_class"), "per_class: nothing recorded"),
        (lambda results: results["models"]["m"]["metrics"].pop("recall"), 'nothing recorded, {"value": 0.7'),
        (lambda results: results["models"]["m"].update(curves={"by_class": {}}), "curves: {} recorded"),
        (lambda results: results["models"]["m"]["slices"].reverse(), "slices: in another order"),
    ],
)
def test_only_an_earlier_version_may_differ_so(change, listed, verified):
    done = verified(change)
    assert done.status == 0
    assert listed in done.out
    assert "Verified results.json, but for the 1 change above" in done.out or "changes above" in done.out
    assert verified(change, version=VERSION).status == 1


@pytest.mark.parametrize("version", ["99.0.0", "0.10.0", "", "0.2", "old", "0.0.1 ", f"0{VERSION}"])
def test_a_later_or_unreadable_version_is_not_earlier(version, verified):
    assert verified(lambda results: recall(results).update(lower=0.6), version=version).status == 1


def test_a_custom_formula_is_no_wording(verified):
    assert verified(lambda results: results["definitions"]["cost"].update(formula="fn")).status == 1


def test_a_status_may_move_with_its_interval(verified):
    done = verified(narrow_and_pass, f"warn unless {UNSURE}")
    assert done.status == 0
    assert done.out.splitlines()[1].endswith('.status: "pass" recorded, "inconclusive" now')


@pytest.mark.parametrize("change", [narrow, lambda results: results["requirements"][0].update(status="pass")])
def test_a_status_must_follow_from_its_own_interval(change, verified):
    done = verified(change, f"warn unless {UNSURE}")
    assert done.status == 1
    assert "but its own interval gives" in done.out


def test_the_verdict_must_follow_from_its_own_statuses(verified):
    done = verified(narrow_and_pass, f"require {UNSURE}")
    assert done.status == 1
    assert 'verdict: "inconclusive" recorded, but its own checks give "pass"' in done.out


def test_no_interval_buys_a_verdict(verified):
    done = verified(lambda results: [narrow_and_pass(results), results.update(verdict="pass")], f"require {UNSURE}")
    assert done.status == 1
    assert 'verdict: "pass" recorded, "inconclusive" now' in done.out


def test_no_version_buys_pages(verified, command):
    verified(lambda results: recall(results).update(lower=0.6))
    evalspec.read("results.json").write("forged", "html")
    for given in ["forged", "forged/report.html"]:
        assert evalspec.verify("s.eval", given) == ["forged/report.html: only evalspec 0.0.1 can confirm its pages"]
        assert evalspec.verify("s.eval", given, record_only=True) == []


@pytest.mark.parametrize("refuses", [False, True])
def test_what_is_withheld_today_is_still_confirmed(refuses, verified, command, monkeypatch):
    real = run.evaluate

    def withholding(spec, **options):
        results = real(spec, **options)
        if spec.report.min_rows == 1:
            return results
        if refuses:
            raise DataError(Diagnostic("this grouping names people"))
        return replace(results, models={"m": replace(results.models["m"], confusion={})})

    for rows, status in [(7, 0), (8, 1)]:
        verified(lambda results, rows=rows: results["models"]["m"]["confusion"]["1"].update({"1": rows}))
        with monkeypatch.context() as patch:
            patch.setattr(run, "evaluate", withholding)
            assert command("verify s.eval results.json").status == status
