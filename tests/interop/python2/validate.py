"""validate.py REVISION: reads lines of [method, result], and prints for each what is wrong with it, or null.

The official SDK's models for that revision are the judge. If MCP_SCHEMAS names a folder that holds the
protocol's JSON Schemas as REVISION.json, they judge too.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import jsonschema
import pydantic
from mcp_types.methods import validate_server_result

DEFINITIONS = {"tools/call": "CallToolResult", "tools/list": "ListToolsResult"}


def validate(revision: str, method: str, result: dict[str, Any]) -> None:
    validate_server_result(method, revision, result)
    if folder := os.environ.get("MCP_SCHEMAS"):
        schema = json.loads(Path(folder, f"{revision}.json").read_bytes())
        section = "$defs" if "$defs" in schema else "definitions"
        jsonschema.validate(result, {**schema, "$ref": f"#/{section}/{DEFINITIONS[method]}"})


for line in sys.stdin:
    try:
        validate(sys.argv[1], *json.loads(line))
        print("null", flush=True)
    except (pydantic.ValidationError, jsonschema.ValidationError) as error:
        print(json.dumps(str(error)[:1000]), flush=True)
