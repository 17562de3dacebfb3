"""An invented craft school, whose names and values are also everyday words. It is asked on the gyms' day."""

from datetime import date, timedelta

TERMS = {1: ("Fall 2024", date(2024, 9, 15)), 2: ("Spring 2025", date(2025, 2, 5)), 3: ("Fall 2025", date(2025, 9, 15))}
WORKSHOPS = ("Turning", "Weaving", "Business")

MODEL = """
models:
  terms:
    entities: {term: {type: primary, expr: term_id}}
    dimensions: {term_name: {synonyms: [semester]}, academic_year: }
  students:
    time: joined_on
    entities: {student: {type: primary, expr: student_id}}
    dimensions:
      {joined_on: {grain: day}, closed_on: {grain: day}, student_name: , level: , standing: , housing: , exit_reason: }
    measures: {student_rows: 1}
  census:
    time: counted_on
    entities: {student: student_id, term: term_id}
    dimensions: {counted_on: {grain: day}, is_barred: }
    measures: {heads: {expr: 1, snapshot: counted_on}}
  tools:
    entities: {tool: {type: primary, expr: tool_id}}
    dimensions: {tool_name: , tool_family: }
  payments:
    time: paid_on
    entities: {payment: {type: primary, expr: payment_id}, student: student_id, term: term_id, tool: tool_id}
    dimensions: {paid_on: {grain: day}, workshop: , shift: , basis: , is_bounced: }
    measures: {amount: , late_fee: , pieces: , payment_rows: 1, payers: {expr: student_id, agg: count_distinct}}
  repairs:
    time: opened_on
    entities: {repair: {type: primary, expr: repair_id}, tool: tool_id}
    dimensions: {opened_on: {grain: day}, fixed_on: {grain: day}}
    measures: {repair_rows: 1}
  goals:
    time: month
    dimensions: {month: {grain: month}}
    measures: {goal: }
metrics:
  revenue: {measure: amount, filter: NOT is_bounced, unit: $, description: 'Tuition, materials and fines paid.'}
  pieces_made: {measure: pieces, filter: NOT is_bounced, description: Each is glazed.}
  payment_attempts: {measure: payment_rows, synonyms: [leads, student charges]}
  bounced_payments: {measure: payment_rows, filter: is_bounced}
  paying_students: {measure: payers, synonyms: [students paid]}
  signups: student_rows
  headcount: {measure: heads, synonyms: [active students]}
  open_repairs: {measure: repair_rows, filter: fixed_on IS NULL}
  repair_requests: repair_rows
  signup_target: {measure: goal, synonyms: [target]}
  bounce_rate:
    expr: 100 * bounced_payments / payment_attempts
    unit: '%'
    description: Percent of payment attempts that the bank refused.
  revenue_yoy:
    expr: 100 * (revenue - prior) / prior
    inputs: {prior: {metric: revenue, offset: 1 year}}
    unit: '%'
"""


def tables():
    """The rows of each, as dictionaries."""
    first = date(2024, 1, 1)
    students = [
        {"student_id": n, "student_name": f"Student {n:02}", "joined_on": first + timedelta(9 * n)}
        | {"closed_on": first + timedelta(9 * n + 200) if n % 4 == 0 else None}
        | {"standing": "Enrolled" if n % 4 else "Dismissed" if n % 8 else "Signed off"}
        | {"exit_reason": None if n % 4 else "Relocation" if n % 8 else "Injury"}
        | {"level": "Graduate" if n % 3 else "Apprentice", "housing": "Owner" if n % 2 else "Lodger"}
        for n in range(1, 49)
    ]
    payments = [
        {"payment_id": n, "student_id": n % 47 + 1, "term_id": n % 3 + 1, "tool_id": n % 4 + 1}
        | {"paid_on": first + timedelta(n), "workshop": WORKSHOPS[n // 3 % 3], "shift": "Night" if n % 5 else "Early"}
        | {"basis": "Need-based grant" if n % 7 == 0 else "Private", "is_bounced": n % 11 == 0}
        | {"amount": 100 + n % 13, "late_fee": n % 6, "pieces": n % 9}
        for n in range(700)
    ]
    return {
        "terms": [
            {"term_id": n, "term_name": name, "academic_year": "2025-26" if n == 3 else "2024-25"}
            for n, (name, _) in TERMS.items()
        ],
        "students": students,
        "census": [
            {"student_id": n, "term_id": term, "counted_on": day, "is_barred": (n + term) % 5 == 0}
            for term, (_, day) in TERMS.items()
            for n in range(1, (20, 45, 30)[term - 1] + 1)
        ],
        "tools": [
            {"tool_id": n, "tool_name": name, "tool_family": "Hand" if n < 3 else "Powered"}
            for n, name in enumerate(("Gouge", "Awl", "Lathe", "Loom"), 1)
        ],
        "payments": payments,
        "repairs": [
            {"repair_id": n, "tool_id": n % 4 + 1, "opened_on": first + timedelta(10 * n)}
            | {"fixed_on": first + timedelta(10 * n + 25) if n % 5 else None}
            for n in range(1, 66)
        ],
        "goals": [{"month": date(2025, month, 1), "goal": 3} for month in range(1, 13)],
    }
