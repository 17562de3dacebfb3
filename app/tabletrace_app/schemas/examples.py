"""Examples for the OpenAPI document. A test validates each against its schema."""

from pydantic import JsonValue

Example = dict[str, JsonValue]

_MOMENT = "2025-03-14T09:30:00Z"
_PLAN: Example = {
    "format_version": 1,
    "steps": [
        {"operator": "filter", "condition": "country = 'Germany'"},
        {"operator": "group", "keys": [], "aggregates": [{"name": "total freight", "expression": "sum(freight)"}]},
    ],
}
_QUESTION = "total freight for orders to Germany"
_ANSWER = "Total freight where country is Germany: 15.50"
_WHOLE: Example = {
    "columns": [{"name": "total freight", "type": "decimal", "unit": None}],
    "row_count": 1,
    "truncated": False,
    "rows": [[15.5]],
}
_TABLES: JsonValue = [{"id": "tbl_…", "version": 1}]
_RESULT: Example = {
    "outcome": "answered",
    "answer": _ANSWER,
    "values": [15.5],
    "display": ["15.50"],
    "table": _WHOLE,
    "confidence": 0.97,
    "planner": "builtin",
    "operation": "aggregation",
    "plan": _PLAN,
    "explanation": ["Keep the 2 rows where country is Germany.", "Add up freight."],
}

EXAMPLES: dict[str, list[Example]] = {
    "JsonTable": [{"name": "orders", "columns": ["country", "freight"], "rows": [["Germany", 11.5], ["France", 32]]}],
    "TablePatch": [{"measures": [{"name": "net revenue", "expression": "revenue - freight"}]}],
    "Plan": [_PLAN],
    "Result": [_RESULT],
    "WholeResult": [_WHOLE],
    "Job": [
        {
            "id": "job_…",
            "status": "succeeded",
            "question": _QUESTION,
            "task": "answer",
            "tables": _TABLES,
            **dict.fromkeys(("batch_id", "batch_position", "follows", "saved_question_id", "parameters", "error")),
            "options": {"effort": "standard"},
            "metadata": {},
            "attempts": 1,
            **dict.fromkeys(("created_at", "started_at", "finished_at"), _MOMENT),
            "usage": {"model_calls": 0, "seconds": 0.04},
            "result": _RESULT,
        }
    ],
    "SavedQuestion": [
        {
            "id": "sq_…",
            "name": "Freight by country",
            "question": _QUESTION,
            "task": "answer",
            "job_id": "job_…",
            "table_ids": ["tbl_…"],
            "plan": _PLAN,
            "parameters": [
                {
                    "name": "country",
                    "type": "text",
                    "many": False,
                    "default": "Germany",
                    "column": "country",
                    "relative": None,
                }
            ],
            **dict.fromkeys(("created_at", "updated_at"), _MOMENT),
        }
    ],
    "SavedResult": [
        {
            **_WHOLE,
            "answer": _ANSWER,
            "values": [15.5],
            "parameters": {"country": "Germany"},
            "tables": _TABLES,
            "assumptions": [],
            "warnings": [],
        }
    ],
    "Feedback": [{"correct": True}, {"correct": False, "expected": [11283.28], "comment": "Leave out returns."}],
    "ApiKeyRequest": [{"role": "reader", "name": "Grafana"}],
    "SkillPatch": [{"status": "disabled"}],
    "SkillExport": [
        {"skills": [{"operation": "lookup", "polarity": "failed", "rule": "A code is text, not a number."}]}
    ],
    "CritiqueRestore": [{"version": 0}],
}
"""By schema, for those that have none of their own."""
