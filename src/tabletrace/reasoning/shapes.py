"""Pieces of the JSON schemas that constrain a model's steps and queries."""

from typing import Any

Shape = dict[str, Any]

TEXT: Shape = {"type": "string"}
WHOLE: Shape = {"type": "integer"}
NUMBER: Shape = {"type": "number"}
FLAG: Shape = {"type": "boolean"}
NAMES: Shape = {"$ref": "#/$defs/n"}
"""A list of texts. A schema defines it once, since many fields are one."""


def shape(required: str, **fields: Shape) -> Shape:
    """Grammars allow no other fields unless they are told to, and the reader refuses any that get through."""
    return {"type": "object", "properties": fields, "required": required.split()}


def several(item: Shape) -> Shape:
    return {"type": "array", "items": item}
