"""Each feature through each interface: python benchmarks/speed.py [--rows N] [--earlier FOLDER] [PART...]

It starts embedded services of its own, and needs Linux. Each ratio is to a baseline from the same run: bare DuckDB, or
the smaller case. Times are medians of wall time, unless a row says CPU. Batches and pages of rows have no method in the
Python client, and the command line only reads files and asks.
"""

import argparse
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cluster.service import conditions
from speed_parts.bench import Bench
from speed_parts.corrections import corrections
from speed_parts.exports import exports
from speed_parts.measuring import Row
from speed_parts.questions import ask, batch, follow_up, overhead, question, saved, suggestions
from speed_parts.tables import columns, rows, stored, upload

_ORDER = (
    upload,
    columns,
    stored,
    rows,
    question,
    overhead,
    ask,
    follow_up,
    batch,
    saved,
    suggestions,
    exports,
    corrections,
)
PARTS = {part.__name__.replace("_", "-"): part for part in _ORDER}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large table; fewer make all a quick trial")
    parser.add_argument("--earlier", type=Path, help="another commit's files, to compare `overhead` and `ask` with")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no part is named {', '.join(unknown)}")
    if arguments.earlier and not (arguments.earlier / "src/tabletrace").is_dir():
        parser.error(f"{arguments.earlier} has no src/tabletrace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tabletrace-speed-")))
        bench = Bench(folder, cleanup, arguments.rows, arguments.earlier and arguments.earlier.resolve())
        print(Row.HEADER)
        for name in arguments.parts or PARTS:
            for row in PARTS[name](bench):
                print(row, flush=True)
        print("", *bench.notes, conditions(), sep="\n")
