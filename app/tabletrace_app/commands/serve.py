"""`tabletrace serve`"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail


def serve(
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs an API key to have been made.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    examples: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of CSV files to load, once.")
    ] = None,
) -> None:
    """Run the HTTP gateway; with no Redis set, a worker too."""
    from tabletrace_app.access.callers import CREATE_A_KEY
    from tabletrace_app.access.keyless import is_loopback
    from tabletrace_app.monitoring.logs import start_log
    from tabletrace_app.server import Server, listen, url_of
    from tabletrace_app.startup.examples import curl_line, load_examples
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    settings = read_settings()
    start_log(settings)
    if not is_loopback(host):
        with migrated_store(settings) as store:
            if not store.keys.exist():
                cause = f"the service has no API key, so it listens only on loopback (such as 127.0.0.1), not on {host}"
                fail(f"{cause}. Make one with `{CREATE_A_KEY}`.", 2)
    try:
        listener = listen(host, port)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        fail(f"cannot listen on {host} port {port}: {cause}. Choose another port.")
    url = url_of(listener)
    greeting = [f"Tabletrace is listening on {url} (API reference: {url}/docs)"]

    with listener, migrated_store(settings) as store:
        greeting.append(f"Database: {store.database.description}")
        if has_keys := store.keys.exist():
            greeting.append("Requests under /v1 need an API key.")
        if not settings.embedded:
            greeting.append("Jobs go to Redis; run `tabletrace worker` to answer them.")
        if examples is not None:
            greeting.append(f"Example tables: {', '.join(load_examples(examples, settings, store)) or 'none'}")
            if line := curl_line(examples, url):
                key = ' -H "Authorization: Bearer $KEY"' if has_keys else ""
                greeting.append(f"Ask a question from another terminal:\n\n{line}{key}\n")
        # Uvicorn raises the signal again once it has shut down, and SIGTERM's default would skip all cleaning up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            Server(settings, store, on_ready=lambda: typer.echo("\n".join(greeting))).run([listener])
