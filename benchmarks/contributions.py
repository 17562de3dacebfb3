"""How often a change is explained rightly: python -m benchmarks.contributions [--seeds 100]

Each seed makes two months of orders. In one case an incident takes a share of one value's orders, and that value must
be named. In the other every order runs the same risk, and nothing must stand out.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.query.metrics import incidents

from tabletrace.plans.engine import Engine
from tabletrace.query.metrics.contributions import explain_change
from tabletrace.semantics.drafting import draft_model

CASES = (("an incident", 0.8), ("an incident", 0.5), ("noise", 0.0), ("a fall of everything", 0.4))


def outcome(engine: Engine, folder: Path, seed: int, case: str, loss: float) -> str:
    incident = incidents.planted(seed) if case == "an incident" else None
    tables = [incidents.orders(folder, seed, incident, loss=loss)]
    with engine.open(tables) as run:
        change = explain_change(draft_model(tables), tables, "sales", [], incidents.MARCH, incidents.FEBRUARY, run.rows)
    named = (change.label, change.contributions[0].value) if change.contributions else None
    return "right" if named == incident else "named wrongly" if named else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds, engine = range(parser.parse_args().seeds), Engine(threads=1)
    with tempfile.TemporaryDirectory() as folder:
        for case, loss in CASES:
            counts = Counter(outcome(engine, Path(folder), seed, case, loss) for seed in seeds)
            print(f"{case}, losing {loss:.0%}: {', '.join(f'{n} {name}' for name, n in counts.most_common())}")
    engine.close()


if __name__ == "__main__":
    main()
