"""What the last release wrote, frozen in released/. Never regenerate these files.

`examples.tar.xz` holds that release's examples with their records. The other data is made up.
"""

import json
import tarfile
from pathlib import Path

import pytest

import evalspec

RELEASE = Path(__file__).parent / "released" / "0.2.0"
EXAMPLES = {
    "biopsy": "PASS",
    "durian": "PASS",
    "hiring": "FAIL",
    "intents": "PASS",
    "scorecard": "PASS",
    "weather": "NONE",
    "wine-alcohol": "PASS",
    "wine-cultivar": "PASS",
}


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_its_record_opens_whole(name):
    evaluation = evalspec.read(RELEASE / name)
    assert json.loads(evaluation.to_json()) == json.loads((RELEASE / "results.json").read_bytes())
    assert evaluation.results.title in evaluation.to_html()


@pytest.mark.parametrize("folder", [RELEASE, RELEASE / "regression"], ids=["binary", "regression"])
def test_its_record_is_verified(folder):
    assert evalspec.verify(folder / "spec.eval", folder / "results.json") == []


def test_an_edit_to_a_leaf_that_is_withheld_today_is_caught():
    results = json.loads((RELEASE / "regression/results.json").read_bytes())
    leaf = min(results["models"]["tree"]["tree"]["nodes"], key=lambda node: node["rows"])
    leaf["prediction"] += 1
    Path("results.json").write_text(json.dumps(results))
    [difference] = evalspec.verify(RELEASE / "regression/spec.eval", "results.json")
    assert difference.startswith(f"models.tree.tree.nodes[{leaf['id']}].prediction: ")


@pytest.mark.parametrize(("name", "verdict"), EXAMPLES.items())
def test_the_record_of_its_example_is_verified(name, verdict, command):
    Path(name).mkdir()
    with tarfile.open(RELEASE / "examples.tar.xz") as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(f"{name}/"):
                Path(member.name).write_bytes(archive.extractfile(member).read())
    done = command(f"verify {name}/{name}.eval {name}/results.json")
    assert done.status == 0, done.out
    assert done.out.splitlines()[-1].partition(";")[0] == f"Its verdict: {verdict}"


@pytest.mark.parametrize("given", [RELEASE, RELEASE / "report.html"], ids=["folder", "report"])
def test_its_pages_need_that_release(given, command):
    done = command(f"verify '{RELEASE}/spec.eval' '{given}'")
    assert done.status == 1
    assert "Only evalspec 0.2.0 can confirm that the pages" in done.out
    assert "PyPI is another project" in done.out
    assert command(f"verify '{RELEASE}/spec.eval' '{given}' --record-only").status == 0
