"""PSI in rules and in the record: its interval, its bins, and the finding that chance explains it."""

import numpy as np
import pytest
from pytest import approx

HEAD = 'task regression; model m { prediction y }; stability by t { reference "old"; columns x }\n'


def two_periods(old, new):
    values = [*old, *new]
    return {"t": ["old"] * len(old) + ["new"] * len(new), "x": values, "y": [0] * len(values)}


def shifts(results):
    return {shift.by["t"]: shift for shift in results.models["m"].stability}


def chance_findings(results):
    return [found for found in results.findings if found.code == "chance"]


@pytest.mark.parametrize(("numbers", "bins"), [(20, 20), (21, 2)])
def test_up_to_twenty_numbers_each_get_a_bin(evaluate, numbers, bins):
    rare = np.arange(1, numbers).repeat(5).tolist()
    found = shifts(evaluate(HEAD, two_periods([0] * 2000 + rare, [0] * 2000 + rare + [1] * 50)))["new"]
    before, now = (np.array([2000, *[5] * (numbers - 1)]) + more * (np.arange(numbers) == 1) for more in (0, 50))
    before, now = (np.add.reduceat(own, range(bins)) / own.sum() for own in (before, now))
    assert found.psi["psi(x)"].value == approx(np.sum((now - before) * np.log(now / before)))
    assert [own.share for own in found.bins["psi(x)"]] == approx(now)


def test_the_bins_add_up_and_hold_no_observed_number(evaluate):
    random = np.random.default_rng(0)
    old, new = random.normal(size=201), random.normal(1.5, 0.5, 90)
    found = shifts(evaluate(HEAD, two_periods(old, [*new, "", ""])))
    before, now = (found[period].bins["psi(x)"] for period in ("old", "new"))
    assert [own.kind for own in now] == ["range"] * 10 + ["missing"]
    assert sum(own.psi for own in now) == approx(found["new"].psi["psi(x)"].value)
    assert [sum(own.rows for own in side) for side in (before, now)] == [201, 92]
    edges = [own.up_to for own in now[:9]]
    assert edges == approx(np.quantile(old, np.arange(1, 10) / 10), abs=0.03) and not set(edges) & set(old)
    assert now[0].above is None and now[9].up_to is None


def test_many_labels_and_slices_leave_few_bins_and_name_no_rare_label(evaluate):
    random = np.random.default_rng(0)
    labels = [f"c{code}" for code in random.integers(0, 40, 3000)] + ["Somchai"]
    periods = [*random.choice(["old", *(f"p{index}" for index in range(40))], 3000), "old"]
    found = shifts(evaluate(HEAD, {"t": periods, "x": labels, "y": [0] * 3001}))
    binned = [shift for shift in found.values() if "psi(x)" in shift.bins]
    assert len(binned) == 25
    for shift in binned:
        bins = shift.bins["psi(x)"]
        assert [own.kind for own in bins] == ["value"] * 20 + ["other"] and "Somchai" not in {b.value for b in bins}
        assert sum(own.psi for own in bins) == approx(shift.psi["psi(x)"].value)


@pytest.mark.parametrize(
    ("labels", "option", "named"),
    [
        (["web"] * 994 + ["Somchai"] * 3 + ["shop"] * 3, "", {"web"}),
        (["web"] * 990 + ["shop"] * 10, "", {"web", "shop"}),
        (["Somchai"] * 100 + [f"c{code}" for code in range(100)] * 9, "", set()),
        (["web"] * 997 + ["shop"] * 3, "report { min_rows 1 }", {"web", "shop"}),
    ],
)
def test_a_label_that_may_be_a_person_is_pooled(evaluate, labels, option, named):
    bins = shifts(evaluate(HEAD + option, two_periods(labels, labels)))["new"].bins["psi(x)"]
    assert {own.value for own in bins if own.kind == "value"} == named and sum(own.rows for own in bins) == 1000


def test_a_real_shift_keeps_its_bins_among_many_tiny_slices(evaluate):
    random = np.random.default_rng(0)
    rows = two_periods(random.normal(size=2000), [*random.normal(0.3, size=2000), *random.normal(size=320)])
    rows["t"][4000:] = [f"p{index // 8}" for index in range(320)]
    found = shifts(evaluate(HEAD, rows))
    assert sum(shift.psi["psi(x)"].value > found["new"].psi["psi(x)"].value for shift in found.values()) > 24
    assert "psi(x)" in found["new"].bins


def test_chance_is_said_once_for_a_slice_and_of_the_unmet_rule(evaluate):
    rules = "require psi(x) <= 0.1 unless disproved in each t; require psi(x) <= 0.11 in each t"
    rows = two_periods(*np.random.default_rng(0).normal(size=(2, 30)))
    [found] = chance_findings(evaluate(HEAD + rules, rows))
    assert "0.11" in found.values["rule"]
    assert not chance_findings(evaluate(HEAD + "require psi <= psi(x) + 0.05 in each t", rows | {"y": rows["x"]}))


@pytest.mark.parametrize("rule", ["psi(x) <= 0.1", "0.1 >= psi(x)", "highest(psi(x)) <= 0.1"])
def test_chance_is_said_only_where_it_explains_the_value(evaluate, rule):
    random, spec = np.random.default_rng(0), f"{HEAD}require {rule} in each t"
    few = evaluate(spec, two_periods(*random.normal(size=(2, 30))))
    assert few.verdict == "fail" and len(chance_findings(few)) == 1
    for shift, verdict in ((0, "pass"), (0.7, "fail")):
        many = evaluate(spec, two_periods(random.normal(size=1500), random.normal(shift, size=1500)))
        assert many.verdict == verdict and not chance_findings(many)


def test_the_reference_has_not_shifted_for_certain(evaluate):
    rows = two_periods(*np.random.default_rng(0).normal(size=(2, 30)))
    checks = evaluate(HEAD + "require psi(x) <= 0.1 with confidence in each t", rows).requirements
    assert {check.by["t"]: check.status for check in checks} == {"old": "pass", "new": "inconclusive"}


def test_two_psis_of_the_same_rows_are_paired(evaluate):
    random = np.random.default_rng(0)
    rows = two_periods(random.normal(size=3000), random.normal(0.6, size=3000))
    rule = HEAD + 'require psi <= psi(x) + 0.03 with confidence in t "new"'
    alike = evaluate(rule, rows | {"y": rows["x"]})
    shuffled = [*random.permutation(rows["x"][:3000]), *random.permutation(rows["x"][3000:])]
    assert (alike.verdict, evaluate(rule, rows | {"y": shuffled}).verdict) == ("pass", "inconclusive")


def test_a_count_is_the_same_as_repeating_the_row(evaluate):
    random = np.random.default_rng(0)
    rows = two_periods(random.normal(size=80), random.normal(0.8, size=80))
    rows |= {"w": random.lognormal(0, 0.4, 160), "g": np.arange(160) // 4, "k": random.integers(1, 4, 160)}
    repeated = {name: np.repeat(column, rows["k"]) for name, column in rows.items()}
    for design in ("", "weight w\n", "weight w; cluster g\n"):
        one, other = (
            shifts(evaluate(HEAD + design + count, own))["new"].psi["psi(x)"]
            for count, own in (("count k", rows), ("", repeated))
        )
        assert one.lower < one.value < one.upper
        assert (one.lower, one.upper) == approx((other.lower, other.upper))
