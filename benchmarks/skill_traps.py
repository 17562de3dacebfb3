"""How well traps are found: python -m benchmarks.skill_traps FILE ... [-v]

A file is labelled questions, such as tests/skills/traps/held_out.txt, or cases as `tabletrace eval` takes them. Cases
have no labels, so for each of their tags this gives the share that have no trap, and the commonest traps.
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import date
from functools import cache
from pathlib import Path

from tests.skills.labelled import read_labelled

from tabletrace.evaluation.cases import read_cases
from tabletrace.skills.traps.finding import find_traps
from tabletrace.tables.reading import read_tables
from tabletrace.views.cache import cached_views


def report_labelled(file: Path, folder: Path) -> None:
    found = [(each, find_traps(each.question, each.tables)) for each in read_labelled(file, folder)]
    trapped = [(set(each.traps), set(traps)) for each, traps in found if each.traps]
    plain = [traps for each, traps in found if not each.traps]
    print(f"{file}: of {len(trapped)} questions with traps, {sum(a <= b for a, b in trapped)} get them all,")
    print(f"  and {sum(bool(b - a) for a, b in trapped)} get one that they lack.")
    print(f"  Of {len(plain)} with none, {plain.count([])} get none.")
    for each, traps in found if "-v" in sys.argv else ():
        if set(traps) != set(each.traps):
            print(f"  {each.question.text}: {traps}, not {each.traps}")


def report_cases(files: list[Path], folder: Path) -> None:
    read = cache(lambda path, hints: read_tables(path, folder, hints=hints))
    by_tag: dict[str, list[list[str]]] = defaultdict(list)
    seconds = 0.0
    for case in (case for file in files for case in read_cases(file)):
        tables = [table for path in case.tables for table in read(path, case.hints)]
        cached_views(tables)
        start = time.process_time()
        traps = find_traps(case.asked(date.today()), tables)
        seconds += time.process_time() - start
        for tag in ("all", *case.tags):
            by_tag[tag].append(traps)
        if traps and "-v" in sys.argv:
            print(f"  {case.question} {list(case.tags)}: {traps}")
    for tag, found in sorted(by_tag.items(), key=lambda item: -len(item[1])):
        commonest = Counter(trap for traps in found for trap in traps).most_common(4)
        shares = ", ".join(f"{trap} {count / len(found):.0%}" for trap, count in commonest)
        print(f"{tag:18} {len(found):5}  none {found.count([]) / len(found):4.0%}  {shares}")
    print(f"{1000 * seconds / len(by_tag['all']):.1f} ms of CPU a question")


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:] if name != "-v"]
    if not paths:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for path in (path for path in paths if path.suffix == ".txt"):
            report_labelled(path, Path(scratch))
        if cases := [path for path in paths if path.suffix != ".txt"]:
            report_cases(cases, Path(scratch))
