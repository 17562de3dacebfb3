"""Example tables and their dataset, loaded under ids that never change, so that a pasted command keeps working."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path

from tabletrace.query.metrics.reading import read_model
from tabletrace.semantics.declared import ModelError
from tabletrace.settings import Settings
from tabletrace.store.dataset_models import ModelContent
from tabletrace.store.errors import NotFound
from tabletrace.store.schema import DEFAULT_WORKSPACE
from tabletrace.store.store import Store
from tabletrace.tables.options import NO_HINTS
from tabletrace_app.terminal.files import read_file
from tabletrace_app.terminal.messages import fail, warn

_QUESTIONS = "questions.jsonl"
_MODEL = "semantic-model.yml"
_DATASET = "ds_example"


def load_examples(folder: Path, settings: Settings, store: Store) -> list[str]:
    """Stores each CSV file that has never been stored, and returns the ids of all that have not been deleted since."""
    paths: dict[str, Path] = {}
    for path in sorted(folder.glob("*.csv")):
        table_id = "tbl_example_" + re.sub(r"[^a-z0-9]+", "_", path.stem.lower())
        if (other := paths.setdefault(table_id, path)) != path:
            fail(f"the examples {other.name} and {path.name} would both be {table_id}. Rename one.", 2)
    loaded = store.tables.loaded_examples()
    for table_id, path in paths.items():
        if table_id not in loaded:
            with store.scratch() as scratch:
                sheets = read_file(path, Path(scratch), NO_HINTS, settings.upload)
                store.tables.create(DEFAULT_WORKSPACE, sheets, example_id=table_id)
    present = store.tables.latest(DEFAULT_WORKSPACE, list(paths))
    return [table_id for table_id in paths if table_id in present]


def load_example_dataset(folder: Path, table_ids: list[str], store: Store) -> str | None:
    """Makes a dataset of those tables with the folder's model, unless it ever has. Returns its id, if it exists."""
    path = folder / _MODEL
    if path.is_file() and table_ids and _DATASET not in store.tables.loaded_examples():
        tables = store.cache.described(list(store.tables.latest(DEFAULT_WORKSPACE, table_ids).values()))
        try:
            read = read_model(path.read_bytes(), tables)
        except ModelError as error:
            # Its user may have changed or deleted an example table, which is no reason not to start.
            warn(f"the example dataset was not made, since {path} does not fit the tables: {error}")
            return None
        first = ModelContent(document=read.model.document(), unsupported=list(read.unsupported))
        store.datasets.create(DEFAULT_WORKSPACE, "example", table_ids, first, example_id=_DATASET)
    with suppress(NotFound):
        return store.datasets.get(DEFAULT_WORKSPACE, _DATASET).id
    return None


def curl_line(folder: Path, url: str) -> str | None:
    """A command that sends the first job in the folder's list of questions."""
    path = folder / _QUESTIONS
    if not path.is_file():
        return None
    try:
        job = json.loads(path.read_bytes().partition(b"\n")[0])
    except (OSError, ValueError):
        fail(f"the first line of {path} should be a job, as JSON.", 2)
    command = ["curl", "-s", f"{url}/v1/jobs?wait=30", "-H", "Content-Type: application/json", "-d", json.dumps(job)]
    return shlex.join(command)
