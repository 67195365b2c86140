"""Files in docs/ that are generated from the code."""

import json
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]
RECORDS = [spec.with_name("results.json") for spec in ROOT.glob("examples/*/*.eval") if spec.stem == spec.parent.name]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads((ROOT / "docs/results.schema.json").read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize(("line", "file"), [("metrics --markdown", "metrics.md"), ("schema", "results.schema.json")])
def test_a_generated_file_is_current(line, file, command):
    current = command(line).out == (ROOT / "docs" / file).read_text("utf-8")
    assert current, f"run: uv run evalspec {line} > docs/{file}"


@pytest.mark.parametrize("record", sorted(RECORDS), ids=lambda path: path.parent.name)
def test_every_example_fits_the_schema(record, validator):
    validator.validate(json.loads(record.read_bytes()))


@pytest.mark.parametrize("damage", [{"format": 2}, {"verdict": "maybe"}, {"rows": {"read": 1}}])
def test_the_schema_refuses_what_is_no_record(damage, validator, command, classifier):
    classifier("require recall > 0.5 in each region")
    command("run s.eval --out out --format json")
    record = json.loads(Path("out/results.json").read_bytes())
    assert validator.is_valid(record)
    assert not validator.is_valid(record | damage)
