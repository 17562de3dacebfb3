"""A saved plan's parameters become nodes, where format 1 had their offsets in its SQL.

It works on the JSON alone, so that it does not depend on the library's types. Each expression with a parameter
becomes opaque SQL in which a name stands for that parameter. The plan, the names, the rules of relative dates and
the definitions stay as they were saved.
"""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Json = dict[str, Any]

_SAVED = sa.table("saved_questions", sa.column("id", sa.Text), sa.column("template", sa.Text))
_TYPE = re.compile(
    r"\b(date|datetime|time|timestamp\w*(?:\s+with(?:out)?\s+time\s+zone)?|text|string|varchar|char|bool|boolean|"
    r"(?:big|small|tiny|huge)?int(?:eger)?|double|float|real|(?:decimal|numeric)(?:\s*\([\d\s,]+\))?)\s*$",
    re.IGNORECASE,
)


def upgrade() -> None:
    connection = op.get_bind()
    for saved_id in connection.scalars(sa.select(_SAVED.c.id)).all():
        template = json.loads(connection.scalars(sa.select(_SAVED.c.template).where(_SAVED.c.id == saved_id)).one())
        text = json.dumps(_converted(template), ensure_ascii=False, separators=(",", ":"))
        connection.execute(_SAVED.update().where(_SAVED.c.id == saved_id).values(template=text))


def _converted(template: Json) -> Json:
    places = [place | {"parameter": each} for each in template["parameters"] for place in each["places"]]
    steps = []
    for number, step in enumerate(template["plan"]["steps"]):
        own = [place for place in places if place["step"] == number]
        expressions = {
            str(position): _opaque(sql, inside)
            for position, sql in enumerate(_expressions(step))
            if (inside := [place for place in own if place["expression"] == position])
        }
        limit = next((place["parameter"]["name"] for place in own if place["expression"] is None), None)
        steps.append({"expressions": expressions, "limit": limit})
    for parameter in template["parameters"]:
        first = parameter.pop("places")[0] | {"parameter": parameter}
        if probe := parameter["probe"]:
            at = len(probe["before"])
            test = _opaque(probe["before"] + probe["after"], [first | {"start": at, "end": at}])
            parameter["probe"] = {"table": probe["table"], "test": test}
    return template | {"format_version": 2, "steps": steps, "follows_measures": False}


def _expressions(step: Json) -> list[str]:
    parts = step.get("aggregates") or step.get("by") or [step]
    return [part[field] for part in parts for field in ("condition", "expression") if field in part]


def _opaque(sql: str, places: list[Json]) -> Json:
    names: list[Json] = []
    # From the end, so that the places still to come stay where they were.
    for place in sorted(places, key=lambda place: -place["start"]):
        name, start, kind = f"parameter {len(names)} of this", place["start"], "text" if place["quoted"] else "number"
        written = f'"{name}"'
        # In `DATE '2024-01-31'` only a literal can follow the type.
        if place["quoted"] and (typed := _TYPE.search(sql, 0, start)):
            start = typed.start()
            kind, written = (
                ("date", written) if typed[1].lower() == "date" else (kind, f"CAST({written} AS {typed[1]})")
            )
        sql = f"{sql[:start]} {written} {sql[place['end'] :]}"
        node = {
            "node": "parameter",
            "name": place["parameter"]["name"],
            "type": kind,
            "many": place["parameter"]["many"],
        }
        names.append({"name": name, "expression": node})
    return {"node": "opaque", "sql": sql, "names": names}
