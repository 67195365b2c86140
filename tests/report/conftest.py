from functools import cache

import pytest

import evalspec
from tests.report import awkward


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """The results of an awkward case, by name."""
    return cache(lambda name: evalspec.run(awkward.write(name, tmp_path_factory.mktemp(name))).results)


@pytest.fixture
def evaluate(tmp_path):
    """The results of a spec on `d.csv`."""

    def run(spec, *lines, params=None):
        (tmp_path / "d.csv").write_text("\n".join(lines) + "\n", "utf-8")
        (tmp_path / "spec.eval").write_text(spec, "utf-8")
        return evalspec.run(tmp_path / "spec.eval", params=params or {}).results

    return run
