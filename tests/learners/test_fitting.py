import subprocess
import sys

import numpy as np
import pytest

from evalspec.learners import fitting, parallel, svm
from evalspec.learners.examples import Examples, NotConverged, Settings, Subset
from evalspec.learners.fitting import Trainer, TrainingFold
from evalspec.learners.grower import grow
from tests.learners.samples import random_examples


def folds_of(rows, folds, count=None):
    for fold in range(folds):
        held = np.arange(rows) % folds == fold
        yield TrainingFold(Subset(np.flatnonzero(~held), None if count is None else count[~held]), np.flatnonzero(held))


@pytest.mark.parametrize("kind", ["id3", "c45", "knn", "svm"])
def test_folds_on_threads_change_no_bit(monkeypatch, kind):
    examples = random_examples(0, 600, 2, missing=0.05, weighted=True)
    monkeypatch.setattr(fitting, "BATCH_CELLS", 25_000)
    monkeypatch.setattr(parallel, "WORTH_THREADS", 0)
    scores = []
    for threads in (1, 3):
        for module in (fitting, parallel):
            monkeypatch.setattr(module, "default_threads", lambda threads=threads: threads)
        answered = Trainer(examples).validate(folds_of(600, 7), [Settings(kind=kind)])
        scores.append([(answers.margin if kind == "svm" else answers.shares).tobytes() for (answers,) in answered])
    assert scores[0] == scores[1]
    assert len(set(scores[0])) == 7


def test_trees_whose_rows_multiply_are_grown_one_at_a_time(monkeypatch):
    grown = []
    monkeypatch.setattr(fitting, "BATCH_CELLS", 100_000)
    monkeypatch.setattr(fitting, "grow", lambda *given, **named: grown.append(len(given[1])) or grow(*given, **named))
    for gaps in (0, 100):
        labels = np.where(np.arange(1000) < gaps, -1, np.arange(1000) // 5)
        list(Trainer(Examples([labels], labels % 2, 2)).validate(folds_of(1000, 3), [Settings(kind="id3")]))
    assert grown == [3, 1, 1, 1]


def test_a_fold_that_does_not_converge_is_an_error_and_no_warning(monkeypatch):
    monkeypatch.setattr(svm, "MOST_STEPS", 1000)
    monkeypatch.setattr(parallel, "WORTH_THREADS", 0)
    folds = folds_of(200, 4, np.full(200, 1e9))
    with pytest.raises(NotConverged):
        list(Trainer(random_examples(0, 200)).validate(folds, [Settings(kind="svm", kernel="linear")]))


def test_the_thread_limit_reaches_libraries_first_used_under_it():
    program = """
from threadpoolctl import threadpool_info
from evalspec.learners.preparing import steady
with steady():
    import evalspec.learners.neighbors, evalspec.learners.svm
    print({library["num_threads"] for library in threadpool_info()})
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "{1}\n"
