"""The OpenAPI document explains every code that a reply can hold, and no other."""

import ast
import re
from pathlib import Path

import pytest

from tabletrace_app.openapi import CODES

ROOT = Path(__file__).parents[2]
CODE = re.compile(r"[a-z]+(_[a-z]+)*")
MAKERS = {"problem", "failed", "set_aside", "doubt", "_unauthorized"}
"""The functions that pass a code on to a class."""
OUTSIDE_THE_API = ("client", "evaluation", "agents")
IN_NO_REPLY = {"cancelled", "worker_stopping", "invalid_workspace", "workspace_not_found"}
"""Those of a query that is being abandoned, and those of commands."""
ONLY_AS_WARNINGS = {"blank_key", "blanks_not_compared", "joined_rows_counted", "no_such_value", "tie"}
"""A plan's notes, of which a result has only the message."""
COMPOSED = {"table_in_use", "dataset_in_use"}


@pytest.fixture(scope="module")
def nodes():
    files = (path for folder in ("src", "app", "workers") for path in (ROOT / folder).rglob("*.py"))
    served = (path for path in files if not set(path.relative_to(ROOT).parts) & set(OUTSIDE_THE_API))
    return [node for path in served for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]


@pytest.fixture(scope="module")
def listed():
    return {code for groups in CODES.values() for codes in groups.values() for code in codes}


def texts(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def classes_with_a_code(nodes):
    bases = {node.name: set(map(ast.unparse, node.bases)) for node in nodes if isinstance(node, ast.ClassDef)}
    found = {"Refusal", "StoreError", "TableError", "SavedError", "TargetRefused"}
    while more := {name for name in bases.keys() - found if bases[name] & found}:
        found |= more
    return found


def test_every_code_that_is_raised_or_noted_has_a_line_in_codes_toml(nodes, listed):
    makers, given = MAKERS | classes_with_a_code(nodes), []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        given += call.args[:2] if ast.unparse(call.func) in makers else []
        given += [each.value for each in call.keywords if each.arg == "code"]
    raised = set(filter(CODE.fullmatch, texts(given)))
    assert {"table_not_found", "odd_cells", "source_busy"} <= raised
    assert raised - listed - IN_NO_REPLY - ONLY_AS_WARNINGS == set()


def test_no_code_is_listed_that_the_service_no_longer_has(nodes, listed):
    assert listed - texts(nodes) == COMPOSED
