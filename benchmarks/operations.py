"""Scores the operation classifier: python benchmarks/operations.py LABELLED.jsonl

The file has one {"question", "operation"} object a line.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from tabletrace.skills.operations import classify


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    cases = [json.loads(line) for line in parser.parse_args().labelled.read_text(encoding="utf-8").splitlines()]
    totals = Counter(case["operation"] for case in cases)
    right = Counter(case["operation"] for case in cases if classify(case["question"]) == case["operation"])
    for operation, total in totals.most_common():
        print(f"{operation:12} {right[operation]:4} of {total}")
    print(f"{'all':12} {right.total():4} of {totals.total()} ({right.total() / totals.total():.1%})")


if __name__ == "__main__":
    main()
