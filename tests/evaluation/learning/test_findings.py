import numpy as np
import pytest


def rows(count, seed=0):
    """Four numbers, a label, and a noisy class."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 4)).round(2)
    y = (x[:, 0] + random.normal(size=count) > 0).astype(int)
    return [(*values, "pq"[n % 2], label) for n, (values, label) in enumerate(zip(x.tolist(), y, strict=True))]


HEAD = "a,b,c,d,k,y"


def codes(result):
    return [each.code for each in result.findings]


@pytest.mark.parametrize("validate", ["folds 10", "holdout 0.3", 'on "test.csv"', "by k"])
@pytest.mark.parametrize("coarse", [False, True])
def test_a_sound_evaluation_has_none(learned, validate, coarse):
    def lines(seed):  # coarse rows repeat by chance
        return [HEAD, *[(*(round(x) if coarse else x for x in row[:4]), *row[4:]) for row in rows(600, seed)]]

    assert codes(learned(f"model t = c45; validate {validate}", lines(0), test=lines(1))) == []


def test_training_score(learned):
    assert codes(learned("model t = id3; validate training", [HEAD, *rows(50)])) == ["training_score"]


def test_rare_class(learned):
    lines = ["x,y", *["a,0"] * 10, *["b,1"] * 2]
    (found,) = learned("model t = id3; validate folds 3", lines).findings
    assert (found.code, found.values) == ("rare_class", {"folds": "3", "classes": '"1" (2)'})
    assert codes(learned("model t = id3; validate folds 2", lines)) == []
    assert codes(learned("model t = id3; validate leave_one_out", lines)) == []


def test_a_class_that_only_the_test_rows_have(learned):
    files = {"test": ["x,y", "a,c"], "task": "task multiclass; target y"}
    assert codes(learned('model t = id3; validate on "test.csv"', ["x,y", "a,a", "b,b"], **files)) == ["rare_class"]


@pytest.mark.parametrize(
    "tell", [lambda n, y: ["no", "paid"][y], lambda n, y: y * 1000 - n * n % 97, lambda n, y: n % 9 if y else ""]
)
def test_a_feature_that_gives_the_answer_away(learned, tell):
    lines = [HEAD + ",tell", *[(*row, tell(n, row[-1])) for n, row in enumerate(rows(100))]]
    (found,) = learned("model t = c45", lines).findings
    assert (found.code, found.values["feature"]) == ("leak", "tell")
    assert codes(learned("model t = c45", lines[:-1])) == []
    assert codes(learned("model t = c45 { features all except tell }", lines)) == []


def test_the_target_in_another_unit(learned):
    lines = ["x,fahrenheit,y", *[(row[0], row[1] * 1.8 + 32, row[1]) for row in rows(100)]]
    (found,) = learned("model t = id3", lines, "task regression; target y").findings
    assert found.values["feature"] == "fahrenheit"


def test_one_odd_row_is_no_leak(learned):
    assert "leak" not in codes(learned("model t = id3", ["x,y", *["a,0"] * 120, "b,1"]))


def test_test_rows_that_were_learned_from(learned):
    result = learned(
        'model t = c45; validate on "test.csv"', [HEAD, *rows(300)], test=[HEAD, *rows(300)[:30], *rows(70, 1)]
    )
    (found,) = result.findings
    assert (found.code, found.values) == ("leak", {"copies": "30", "rows": "100"})


def test_rows_that_were_copied_before_cross_validation(learned):
    lines = [HEAD + ",who", *[(*row, f"p{n}") for n, row in enumerate(rows(200))] * 2]
    assert codes(learned("model t = c45 { features a, b, c, d }", lines)) == ["leak"]
    assert codes(learned("model t = c45; cluster who", lines)) == []


def test_rows_that_agree_because_their_features_go_together(learned):
    random = np.random.default_rng(0)
    party = random.integers(0, 2, (300, 1))
    votes = party ^ (random.random((300, 31)) < 0.03)
    assert codes(learned("model t = c45", [",".join(f"v{n}" for n in range(30)) + ",y", *votes.tolist()])) == []
    assert codes(learned("model t = c45", [HEAD, *rows(200), *[(0, 0, 0, 0, "p", 0)] * 100])) == []


def test_clusters_on_both_sides_of_a_time_split(learned):
    lines = ["year,who,x,y", "1,p,a,1", "1,q,b,0", "2,q,b,0", "2,r,a,1"]
    (found,) = learned("model t = id3 { features x }; cluster who; validate on rows where year > 1", lines).findings
    assert (found.code, found.values) == ("leak", {"clusters": "1"})


def test_a_new_label_in_the_test_rows_is_counted_however_rare(learned):
    lines = ["x,y", *["a,1", "a,1", "a,0", "b,0"] * 100]
    (found,) = learned('model t = id3; validate on "test.csv"', lines, test=[*lines, "c,1"]).findings
    assert (found.code, found.model, found.values["rows"], found.values["total"]) == ("unseen_value", "t", "1", "401")


@pytest.mark.parametrize(("task", "hint"), [("binary; positive 1", "try c45 or a"), ("regression", "try a larger")])
def test_overfit(evaluate, task, hint):
    def overfit(validation="folds 5", is_noise=True):
        x, noise = np.random.default_rng(0).random((2, 200))
        spec = f"task {task}; target y; model t = id3; model k = knn; validate {validation}"
        found = evaluate(spec, {"x": x, "y": ((noise if is_noise else x) > 0.5).astype(int)}).findings
        return [each for each in found if each.code == "overfit"]

    (found,) = overfit()
    assert (found.model, hint in found.message) == ("t", True)
    assert overfit(is_noise=False) == overfit("training") == []
