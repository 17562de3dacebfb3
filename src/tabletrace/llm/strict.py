"""JSON schemas in the strict form, which is the only one that OpenAI, Azure and Anthropic enforce."""

import json
from collections.abc import Mapping
from typing import Any

_LIMITS = frozenset({"minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum", "uniqueItems", "default"})
"""Each is refused by one of those services. Replies are validated when they are read."""
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class StrictSchema:
    """Every field is required, so one that was optional may be null instead.

    >>> strict = StrictSchema({"type": "object", "properties": {"unit": {"const": "%"}}})
    >>> strict.schema["properties"]
    {'unit': {'anyOf': [{'enum': ['%'], 'type': 'string'}, {'type': 'null'}]}}
    >>> strict.restored('{"unit": null}')
    '{}'
    """

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._optional: set[str] = set()
        self._nullable: set[str] = set()
        self.schema = self._strict(schema)

    def restored(self, reply: str) -> str:
        """The reply as the original schema has it, without the nulls that stand for absent fields."""
        absent = self._optional - self._nullable

        def present(fields: dict[str, object]) -> dict[str, object]:
            return {name: value for name, value in fields.items() if value is not None or name not in absent}

        try:
            return json.dumps(json.loads(reply, object_hook=present), ensure_ascii=False, separators=(",", ":"))
        except (ValueError, RecursionError):
            return reply

    def _strict(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        strict = {keyword: value for keyword, value in schema.items() if keyword not in _LIMITS}
        if "const" in strict:
            strict["enum"] = [strict.pop("const")]
        if "enum" in strict and "type" not in strict:
            types = list(dict.fromkeys(_TYPES[type(value)] for value in strict["enum"]))
            strict["type"] = types if types[1:] else types[0]
        if choices := strict.pop("oneOf", None) or strict.get("anyOf"):
            strict["anyOf"] = [self._strict(choice) for choice in choices]
        if "items" in strict:
            strict["items"] = self._strict(strict["items"])
        if "$defs" in strict:
            strict["$defs"] = {name: self._strict(part) for name, part in strict["$defs"].items()}
        if "properties" in strict:
            required = strict.get("required", ())
            fields = {name: self._field(name, part, name in required) for name, part in strict["properties"].items()}
            strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return strict

    def _field(self, name: str, schema: Mapping[str, Any], is_required: bool) -> dict[str, Any]:
        strict = self._strict(schema)
        choices = strict.get("anyOf", [strict])
        if any("null" in choice.get("type", ()) for choice in choices):
            self._nullable.add(name)
        elif not is_required:
            self._optional.add(name)
            return {"anyOf": [*choices, {"type": "null"}]}
        return strict
