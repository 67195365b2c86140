"""The JSON Schema of `results.json`, generated from the record's types."""

import json

import msgspec

from evalspec.record import FORMAT, Results


def json_schema() -> str:
    definitions = msgspec.json.schema(Results)["$defs"]
    record = definitions.pop("Results")
    record["properties"]["format"] = {"const": FORMAT}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **record,
        "title": f"evalspec results.json, format {FORMAT}",
        "description": "The record of one evaluation. Later releases may add keys within a format.",
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
