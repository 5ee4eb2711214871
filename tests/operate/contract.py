"""Holds each answer of the API to openapi.yaml, and remembers which operations have succeeded."""

import json
import re
from functools import cache

import yaml
from jsonschema import Draft202012Validator

from broker import ROOT

SPEC = yaml.load((ROOT / "src/http/openapi.yaml").read_text(), yaml.CSafeLoader)
OPERATIONS = [
    (method.upper(), re.sub(r"\{\w+\}", "[^/]+", path), operation)
    # A literal path goes before a template that it would match too.
    for path, methods in sorted(SPEC["paths"].items(), key=lambda entry: entry[0].count("{"))
    for method, operation in methods.items()
    if method != "parameters"
]
exercised = set()


def resolved(node):
    target = SPEC
    for step in node["$ref"].split("/")[1:]:
        target = target[step]
    return target


def strict(node):
    """With references filled in, and each object needing all of its properties and no other."""
    if isinstance(node, list):
        return [strict(element) for element in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return strict(resolved(node))
    schema = {key: strict(value) for key, value in node.items()}
    if schema.get("type") == "object" and "properties" in schema:
        return {"required": list(schema["properties"]), "additionalProperties": False} | schema
    return schema


@cache
def validator(schema_text):
    return Draft202012Validator(strict(json.loads(schema_text)))


def check_schema(name, value):
    validator(json.dumps(SPEC["components"]["schemas"][name])).validate(value)


def check(method, path, status, content_type, body):
    """Returns the body, parsed if it is JSON."""
    promised = SPEC["components"]["responses"]["Error"]
    if status == 200:
        matches = [operation for verb, form, operation in OPERATIONS if verb == method and re.fullmatch(form, path)]
        assert matches, f"{method} {path} is not in openapi.yaml"
        promised = matches[0]["responses"]["200"]
        exercised.add(matches[0]["operationId"])
    media_type = content_type.partition(";")[0]
    assert media_type in promised["content"], (status, content_type, body)
    if media_type != "application/json":
        return body.decode()
    value = json.loads(body.decode())
    validator(json.dumps(promised["content"][media_type]["schema"])).validate(value)
    return value
