"""The record holds every class, so a label that points to one person does not become one."""

from tests.data.folders import MULTICLASS

NO_TARGET = "task multiclass; model m { prediction p }; metrics selection_rate(cat)"
LIFTED = "; report { min_rows 1 }"
ANSWERS = ["p", *["cat", "dog"] * 30, "ask Somchai on 081 234 5678"]


def test_a_rare_answer_is_no_class_without_a_target(folder):
    refusal = folder.refuse(NO_TARGET, *ANSWERS)
    assert "`classes`" in refusal
    assert "Somchai" not in refusal
    listed = folder.read(f'{NO_TARGET}; classes "cat", "dog"', *ANSWERS)
    assert "Somchai" not in str((listed.classes, listed.findings))
    assert len(folder.read(NO_TARGET + LIFTED, *ANSWERS).classes) == 3


def test_shared_answers_and_small_tables_need_no_classes(folder):
    assert len(folder.read(NO_TARGET, *ANSWERS, *ANSWERS[-1:] * 4).classes) == 3
    assert len(folder.read(NO_TARGET, "p", "cat", "b", "c").classes) == 3


def test_count_says_how_many_share_an_answer(folder):
    assert folder.read(f"{NO_TARGET}; count k", "p,k", "cat,40", "b,3", "b,30").classes == ["b", "cat"]
    assert "`classes`" in folder.refuse(f"{NO_TARGET}; count k", "p,k", "cat,40", "b,30", "c,1")


def test_a_target_that_names_rows(folder):
    lines = ["y,p", *(f"person {n},person {n}" for n in range(50))]
    assert "50 classes" in folder.refuse(MULTICLASS, *lines)
    assert len(folder.read(MULTICLASS + LIFTED, *lines).classes) == 50
    assert len(folder.read(MULTICLASS, *lines[:-1]).classes) == 49
    assert len(folder.read(MULTICLASS, *lines, *lines[1:]).classes) == 50
