"""A job's result as an agent needs it: the answer, what to be careful of, and what to do if there is none."""

from typing import Any

Json = dict[str, Any]

MOST_ROWS = 100

_CUT = f"Only the first {MOST_ROWS} rows are here. Do not add them up: ask for the total, or for a top N."
_NEXT = {
    "ambiguous": "No figure is sure enough. If a reading is what was meant, call ask with `follows` set to this job_id "
    "and its `alternative`. Otherwise reword the question, or use query_metrics.",
    "unanswerable": "Do not estimate it. See describe_dataset or list_datasets for what the data holds.",
}


def compact(job: Json) -> Json:
    result = job["result"]
    table = result["table"] or {"columns": [], "rows": [], "row_count": 0}
    is_cut = table["row_count"] > MOST_ROWS
    is_one_cell = table["row_count"] == len(table["columns"]) == 1
    values_per_row = max(1, len(result["values"]) // max(1, len(table["rows"])))
    optional = {
        "understood_as": result["understood_as"],
        "columns": [f"{each['name']} ({each['unit']})" if each["unit"] else each["name"] for each in table["columns"]],
        "rows": None if is_one_cell else table["rows"][:MOST_ROWS],
        "row_count": is_cut and table["row_count"],
        "truncated": is_cut,
        # A metric's steps only repeat its definition.
        "explanation": None if job["metric_query"] else result["explanation"],
        "assumptions": result["assumptions"],
        "warnings": result["warnings"],
        "readings": [
            {"alternative": place, "reading": each["reading"] or " ".join(each["explanation"])}
            for place, each in enumerate(result["alternatives"] if result["outcome"] == "ambiguous" else ())
        ],
        "next": _CUT if is_cut else _NEXT.get(result["outcome"]),
    }
    return {
        "outcome": result["outcome"],
        "answer": result["answer"],
        "values": result["values"][: MOST_ROWS * values_per_row] if is_cut else result["values"],
        "confidence": result["confidence"],
        **{name: part for name, part in optional.items() if part},
        "job_id": job["id"],
    }
