"""`tabletrace mcp`"""

import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabletrace_app.terminal.messages import fail, warn

if TYPE_CHECKING:
    from tabletrace.settings import Settings
    from tabletrace.store.store import Store


def mcp(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", exists=True, help="The tables.", show_default=False)],
    semantic_model: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Their metrics, as YAML or dbt's manifest.")
    ] = None,
) -> None:
    """Serve some files to an AI agent, over MCP on standard input and output."""
    import asyncio

    from tabletrace_app.agents.stdio import serve_stdio
    from tabletrace_app.gateway import create_gateway
    from tabletrace_app.monitoring.logs import start_log
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    # SIGTERM's default would leave the folder, with its copies of the files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="tabletrace-") as folder:
        # A service's database, queue and keys may be named in the environment, and are none of this command's.
        own = {"data_dir": Path(folder), "database_url": None, "redis_url": None, "key_file": None, "drain_seconds": 0}
        quiet = {} if "TABLETRACE_LOG_LEVEL" in os.environ else {"log_level": "warning"}
        settings = read_settings().model_copy(update=own | quiet)
        start_log(settings)
        with migrated_store(settings) as store:
            _make_dataset(files, semantic_model, settings, store)
            asyncio.run(serve_stdio(create_gateway(settings, store)))


def _make_dataset(files: list[Path], model: Path | None, settings: "Settings", store: "Store") -> None:
    from dataclasses import replace

    from tabletrace.query.metrics.reading import read_model
    from tabletrace.semantics.declared import ModelError
    from tabletrace.store.dataset_models import ModelContent
    from tabletrace.store.errors import StoreError
    from tabletrace.store.names import distinct_names
    from tabletrace.store.schema import DEFAULT_WORKSPACE
    from tabletrace.tables.options import NO_HINTS
    from tabletrace_app.terminal.files import read_file

    with store.scratch() as scratch:
        read = [table for path in files for table in read_file(path, Path(scratch), NO_HINTS, settings.upload)]
        names = distinct_names([table.name for table in read])
        tables = [replace(t, schema=t.schema.model_copy(update={"name": n})) for t, n in zip(read, names, strict=True)]
        try:
            declared = read_model(model.read_bytes() if model else {}, tables)
        except ModelError as error:
            fail(f"{model}: {error}")
        for each in declared.unsupported:
            warn(f"{each.place} is not supported: {each.reason}")
        table_ids = [store.tables.create(DEFAULT_WORKSPACE, [table]).content.id for table in tables]
    content = ModelContent(document=declared.model.document(), unsupported=declared.unsupported)
    try:
        store.datasets.create(DEFAULT_WORKSPACE, files[0].stem, table_ids, content)
    except StoreError as error:
        fail(error.detail)
