"""One of each thing that a workspace can hold, and a sound request to each route.

test_confinement.py tries every route of the OpenAPI document, and names the line that a new one lacks here.
"""

import secrets
from collections.abc import Callable

from tests.app.running import TOTAL, Client, until
from tests.app.source_file import source_url

from tabletrace.reasoning.critic.tree import Addition, CritiqueTemplate, starter_tree

Ids = dict[str, str]

MARK = "quokka"
"""In every text of a workspace with fixtures, so that a leak of any of them shows."""

_TABLE = {"name": MARK, "columns": ["animal", "freight"], "rows": [[MARK, 1], ["wombat", 2]]}
_QUIET = {"learn": False}


def _question(ids: Ids) -> dict:
    return {"question": f"total for {MARK}", "table_ids": [ids["table_id"]], "plan": TOTAL}


def _skills() -> dict:
    return {"skills": [{"operation": "lookup", "polarity": "failed", "rule": f"{MARK} {secrets.token_hex(4)}"}]}


# By operation id, for each route that takes a body.
BODIES: dict[str, Callable[[Ids], dict]] = {
    "create_table": lambda ids: _TABLE,
    "replace_table": lambda ids: _TABLE,
    "edit_table": lambda ids: {"caption": MARK},
    "roll_back_table": lambda ids: {"version": 1},
    "create_dataset": lambda ids: {"name": MARK, "table_ids": [ids["table_id"]]},
    "edit_dataset": lambda ids: {"name": MARK, "table_ids": [ids["table_id"]]},
    "put_dataset_model": lambda ids: {"notes": MARK},
    "roll_back_model": lambda ids: {"version": 1},
    "put_policies": lambda ids: {"hidden_columns": [{"table": MARK, "column": "freight"}]},
    "create_token": lambda ids: {"dataset_id": ids["dataset_id"], "subject": MARK},
    "create_job": lambda ids: {**_question(ids), "options": _QUIET},
    "create_batch": lambda ids: {"questions": [_question(ids)], "options": _QUIET},
    "save_question": lambda ids: {"job_id": ids["job_id"], "name": MARK},
    "edit_saved_question": lambda ids: {"name": MARK, "job_id": ids["job_id"]},
    "run_saved_question": lambda ids: {"table_ids": [ids["table_id"]]},
    "create_source": lambda ids: {"name": MARK, "url": source_url()},
    "edit_source": lambda ids: {"name": MARK},
    "create_import": lambda ids: {"table": "animals", "name": MARK},
    "edit_import": lambda ids: {"refresh_seconds": 86_400},
    "give_feedback": lambda ids: {"correct": True, "comment": MARK},
    "import_skills": lambda ids: _skills(),
    "edit_skill": lambda ids: {"status": "disabled"},
    "restore_critiques": lambda ids: {"version": 0},
    "create_key": lambda ids: {"role": "reader", "name": MARK},
}

# By operation id, for each route that needs a query.
QUERIES: dict[str, dict] = {"search_skills": {"q": f"Which {MARK}?", "operation": "lookup"}}


def make_fixtures(admin: Client, service: Client, webhook_url: str) -> Ids:
    """The ids of new things, by the names that they have in paths and queries."""
    ids: Ids = {}

    def make(path: str, operation: str, **more: object) -> dict:
        reply = admin.post(path, json=BODIES[operation](ids) | more)
        assert reply.is_success, reply.text
        return reply.json()

    def newest(path: str) -> dict:
        return admin.get(path).json()["items"][0]

    ids["table_id"] = make("/v1/tables", "create_table")["id"]
    ids["dataset_id"] = make("/v1/datasets", "create_dataset")["id"]
    ids["source_id"] = make("/v1/admin/sources", "create_source")["id"]
    ids["import_id"] = make(f"/v1/admin/sources/{ids['source_id']}/imports", "create_import")["id"]
    ids["batch_id"] = make("/v1/batches", "create_batch")["id"]
    ids["job_id"] = admin.ended(make("/v1/jobs", "create_job", webhook_url=webhook_url)["id"])["id"]
    ids["saved_question_id"] = make("/v1/saved-questions", "save_question")["id"]
    ids["delivery_id"] = newest("/v1/admin/webhooks/deliveries")["id"]
    ids["key_id"] = make("/v1/admin/keys", "create_key")["id"]
    ids["template_id"] = add_template(service, admin.get("/v1/me").json()["workspace"], ids["job_id"])
    make(f"/v1/jobs/{ids['job_id']}/feedback", "give_feedback")
    token = admin.with_key(make("/v1/tokens", "create_token")["token"])
    asked = token.post("/v1/jobs", json={"question": MARK, "dataset_id": ids["dataset_id"], "plan": TOTAL}).json()
    token.post(f"/v1/jobs/{token.ended(asked['id'])['id']}/feedback", json=BODIES["give_feedback"](ids))
    ids["feedback_id"] = newest("/v1/admin/feedback")["id"]
    make("/v1/admin/skills/import", "import_skills")
    ids["skill_id"] = newest("/v1/admin/skills")["id"]
    until(lambda: newest("/v1/batches")["finished_at"])
    return ids


def add_template(service: Client, workspace: str, job_id: str) -> str:
    texts = dict.fromkeys(("question", "wrong", "right", "advice"), MARK)
    template = CritiqueTemplate(id=f"tpl_{secrets.token_hex(8)}", job_id=job_id, **texts)
    leaf = next(iter(starter_tree().leaves()))
    service.store.critiques.add(workspace, Addition(template=template, growth="appended", leaf=leaf))
    return template.id
