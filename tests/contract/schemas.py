"""Turns a schema of GitHub's description into a JSON Schema that admits no undescribed field."""

import jsonschema_rs

from tests.contract.packages import description

CONSTRAINTS = ("type", "enum", "pattern", "minLength", "maxLength", "minItems", "maxItems")


def resolve(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = description()["components"][kind][name]
    return node


def compile_schema(schema, *, partial):
    """With `partial`, a required field may be left out, as the simulator leaves out many."""
    return jsonschema_rs.Draft202012Validator(_translate(schema, partial), validate_formats=True)


def complaints(validator, value):
    return [_explain(error) for error in validator.iter_errors(value)]


def _explain(error):
    """Of several alternatives, speak of the one that fitted furthest."""
    if branches := getattr(error.kind, "context", None):
        causes = [cause for branch in branches for cause in branch]
        return _explain(max(causes, key=_fit))
    return f"/{'/'.join(map(str, error.instance_path))}: {error.message[:200]}"


def _fit(error):
    return len(error.instance_path), error.schema_path[-1] != "type"


def _flatten(schema):
    """Fold `allOf` in, since each part alone would refuse the fields of the others."""
    schema = dict(resolve(schema))
    for part in map(_flatten, schema.pop("allOf", [])):
        properties = part.get("properties", {}) | schema.get("properties", {})
        required = part.get("required", []) + schema.get("required", [])
        schema = part | schema | {"properties": properties, "required": required}
    return schema


def _translate(schema, partial):
    schema = _flatten(schema)
    strict = {key: schema[key] for key in CONSTRAINTS if key in schema}
    if schema.get("format") == "date-time":
        strict["format"] = "date-time"
    if "required" in schema and not partial:
        strict["required"] = sorted(set(schema["required"]))
    if "items" in schema:
        strict["items"] = _translate(schema["items"], partial)
    if fields := schema.get("properties"):
        strict["properties"] = {name: _translate(each, partial) for name, each in fields.items()}
    others = schema.get("additionalProperties", not fields)
    strict["additionalProperties"] = (
        others if isinstance(others, bool) else _translate(others, partial)
    )
    # GitHub's `oneOf` alternatives often overlap.
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        shared = {"additionalProperties": True} if fields else {}
        strict["anyOf"] = [_translate(resolve(each) | shared, partial) for each in choices]
    return {"if": {"type": "null"}, "else": strict} if schema.get("nullable") else strict
