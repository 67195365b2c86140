"""The JSON Schema of `results.json`, generated from the record's types."""

import json
from typing import Any

import msgspec

from evalspec.record.types import FORMAT, Results
from evalspec.tasks.catalogue import TASKS


def json_schema() -> str:
    definitions = json.loads(json.dumps(msgspec.json.schema(Results)["$defs"]), object_hook=_null_last)
    record = definitions.pop("Results")
    record["properties"]["format"] = {"const": FORMAT}
    record["properties"]["task"] = {"enum": sorted(TASKS)}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **record,
        "title": f"evalspec results.json, format {FORMAT}",
        "description": "The record of one evaluation. Later releases may add keys within a format.",
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def _null_last(part: dict[str, Any]) -> dict[str, Any]:
    """Versions of msgspec order a union differently."""
    if "anyOf" in part:
        part["anyOf"].sort(key=lambda choice: choice == {"type": "null"})
    return part
