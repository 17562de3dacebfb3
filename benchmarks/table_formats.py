"""Tokens per cell in each prompt format: python benchmarks/table_formats.py TOKENIZER FOLDER

TOKENIZER is a model's name on Hugging Face, and FOLDER holds CSV files.
"""

import sys
import tempfile
from pathlib import Path
from typing import get_args

from tokenizers import Tokenizer

from tabletrace.tables.formats import TableFormat, render
from tabletrace.tables.reading import read_tables
from tabletrace.tables.rows import read_written_rows

TABLES = 200
WINDOW = 10

if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    tokenizer, paths = Tokenizer.from_pretrained(sys.argv[1]), sorted(Path(sys.argv[2]).rglob("*.csv"))
    with tempfile.TemporaryDirectory() as folder:
        tables = [read_tables(path, Path(folder))[0] for path in paths[:: max(len(paths) // TABLES, 1)][:TABLES]]
        windows = [([c.name for c in table.columns], read_written_rows(table, 0, WINDOW)) for table in tables]
    cells = sum(len(names) * len(rows) for names, rows in windows)
    for format in get_args(TableFormat):
        tokens = sum(len(tokenizer.encode(render(format, names, rows))) for names, rows in windows)
        print(f"{format:14} {tokens / cells:5.1f}")
