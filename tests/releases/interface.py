"""The names that a program can depend on, as a list, and the ways in which a later list can break that program.

The Python names are pinned by tests/packaging/test_public_names.py.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from typer.main import get_command

from tabletrace.settings import Settings
from tabletrace.store.keys import Role
from tabletrace.store.store import Store
from tabletrace_app.cli import app
from tabletrace_app.gateway import create_gateway

_LEGEND = """\
# What a program can depend on in this release. Written by `python -m tests.releases.record`.
# * marks an input that must be given, or a field that every reply has. [x] is a list of x, and {x} an object of them.
"""
_PLAIN_KINDS = {"null", "string", "integer", "number", "boolean", "any"}


@dataclass(frozen=True)
class Member:
    kinds: tuple[str, ...] = ()
    """The types and the fixed values that it takes or gives."""
    required: bool = False


Interface = dict[str, dict[str, Member]]
"""Members by name, under headings such as `route GET /v1/jobs` and `reply Job`."""


def current() -> Interface:
    with tempfile.TemporaryDirectory() as folder, closing(Store(settings := Settings(data_dir=Path(folder)))) as store:
        document = create_gateway(settings, store).openapi()
    commands = _commands("tabletrace", get_command(app))
    return dict([*_routes(document), *_schemas(document), *commands, _settings()])


def written(interface: Interface) -> str:
    lines = []
    for heading, members in interface.items():
        lines.append(heading)
        for name, member in members.items():
            lines.append(f"  {name}{'*' * member.required}: {' | '.join(member.kinds)}".removesuffix(": "))
    return _LEGEND + "\n".join(lines) + "\n"


def read(text: str) -> Interface:
    interface: Interface = {}
    for line in text.splitlines():
        if line.startswith("  "):
            name, _, kinds = line.strip().partition(": ")
            member = Member(tuple(kinds.split(" | ")) if kinds else (), name.endswith("*"))
            interface[next(reversed(interface))][name.removesuffix("*")] = member
        elif not line.startswith("#"):
            interface[line] = {}
    return interface


def breaks(released: Interface, later: Interface) -> Iterator[str]:
    for heading, members in released.items():
        if heading not in later:
            yield f"{heading} is gone"
            continue
        is_reply = heading.startswith("reply ")
        yield from (f"{heading}: {name} is gone" for name in members if name not in later[heading])
        for name, now in later[heading].items():
            then = members.get(name, Member(now.kinds))
            if lost := [kind for kind in then.kinds if kind not in now.kinds]:
                yield f"{heading}: {name} has lost {', '.join(lost)}"
            if now.required and not then.required and not is_reply:
                yield f"{heading}: {name} is newly required"
            if then.required and not now.required and is_reply:
                yield f"{heading}: {name} may now be left out"
            # A reply may gain a fixed value or a kind of step, which programs are told to expect, but not a type.
            gained = [kind for kind in now.kinds if kind not in then.kinds and kind.strip("[]{}") in _PLAIN_KINDS]
            if gained and is_reply:
                yield f"{heading}: {name} may now be {', '.join(gained)}"


def _kinds(schema: dict | bool) -> tuple[str, ...]:
    if isinstance(schema, bool):
        return ("any",)
    if parts := schema.get("anyOf") or schema.get("oneOf"):
        return tuple(dict.fromkeys(kind for part in parts for kind in _kinds(part)))
    if "contentSchema" in schema:
        return _kinds(schema["contentSchema"])
    if "$ref" in schema:
        return (schema["$ref"].rpartition("/")[2].replace("JsonValue", "any"),)
    if "enum" in schema or "const" in schema:
        return tuple(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if schema.get("type") == "array":
        return tuple(f"[{kind}]" for kind in _kinds(schema.get("items", True)))
    if "properties" in schema:
        return tuple(f"{{{name}={kind}}}" for name, part in schema["properties"].items() for kind in _kinds(part))
    if schema.get("type") == "object":
        return tuple(f"{{{kind}}}" for kind in _kinds(schema.get("additionalProperties", True)))
    return (schema["format"] if schema.get("format") in ("date", "date-time", "binary") else schema.get("type", "any"),)


def _fields(schema: dict) -> dict[str, Member]:
    required = schema.get("required", ())
    return {name: Member(_kinds(part), name in required) for name, part in schema.get("properties", {}).items()}


def _routes(document: dict) -> Iterator[tuple[str, dict[str, Member]]]:
    roles = get_args(Role)
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            allowed = roles[roles.index(operation["x-role"]) :] if "x-role" in operation else ("anyone",)
            members = {"id": Member((operation["operationId"],)), "roles": Member(allowed)}
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    kinds = tuple(kind for kind in _kinds(each["schema"]) if kind != "null")
                    members[f"{each['in']} {each['name']}"] = Member(kinds, each.get("required", False))
            body = operation.get("requestBody", {})
            for media_type, content in body.get("content", {}).items():
                name = f"body {media_type}".removesuffix(" application/json")
                members[name] = Member(_kinds(content["schema"]), name == "body" and body.get("required", False))
            for status, reply in sorted(operation["responses"].items()):
                for media_type, content in (reply.get("content") or {"": {}}).items() if status < "400" else ():
                    name = f"{status} {media_type}".removesuffix("application/json").strip()
                    members[name] = Member(_kinds(content["schema"]) if content.get("schema") else ())
            yield f"route {method.upper()} {path}", members


def _schemas(document: dict) -> Iterator[tuple[str, dict[str, Member]]]:
    """By name, since a generated client has a type of each name."""
    schemas = document["components"]["schemas"]
    operations = [operation for operations in document["paths"].values() for operation in operations.values()]
    for direction, part in (("request", "requestBody"), ("reply", "responses")):
        reached, waiting = set(), [operation.get(part) for operation in operations]
        while waiting:
            found = set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(waiting.pop()))) - reached
            reached |= found
            waiting += [schemas[name] for name in found]
        for name in sorted(reached - {"JsonValue"}):
            yield f"{direction} {name}", _fields(schemas[name])


def _commands(name: str, command) -> Iterator[tuple[str, dict[str, Member]]]:
    members = {}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        kinds = tuple(json.dumps(word) for word in get_args(each.type_descriptor.annotation) if isinstance(word, str))
        if each in arguments:
            members[f"argument {arguments.index(each) + 1}"] = Member(kinds or ("value",), each.required)
            continue
        for flag in (*each.opts, *each.secondary_opts):
            members[flag] = Member(kinds or ("switch" if each.is_flag else "value",), each.required)
        if each.envvar:
            members[each.envvar] = Member()
    yield f"command {name}", members
    for word, part in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", part)


def _settings() -> tuple[str, dict[str, Member]]:
    schema, members = Settings.model_json_schema(), {}
    for name, member in _fields(schema).items():
        group = _fields(schema["$defs"].get(member.kinds[0], {}))
        members |= {f"{name}_{part}": each for part, each in group.items()} or {name: member}
    return "settings", {f"TABLETRACE_{name.upper()}": member for name, member in members.items()}
