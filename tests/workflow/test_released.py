"""What each release wrote, frozen in released/VERSION. The data is made up. Never regenerate these files."""

import json
from pathlib import Path

import pytest

import evalspec

RELEASES = sorted((Path(__file__).parent / "released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_its_record_opens_whole(release, name):
    evaluation = evalspec.read(release / name)
    assert json.loads(evaluation.to_json()) == json.loads((release / "results.json").read_bytes())
    assert evaluation.results.title in evaluation.to_html()


def test_its_record_is_verified(release):
    assert evalspec.verify(release / "spec.eval", release / "results.json") == []


def test_its_report_is_verified_as_far_as_another_version_can(release, command):
    done = command(f"verify '{release}/spec.eval' '{release}/report.html'")
    assert "the spec and the data are unchanged, every number agrees" in done.out
    assert (done.status == 0) == done.out.startswith("Verified")
