"""`tabletrace serve`"""

import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabletrace_app.terminal.messages import fail, warn

if TYPE_CHECKING:
    from tabletrace.settings import Settings


def serve(
    model_arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SERVER_ARGUMENTS]", help="Passed on to the model's server.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs an API key to have been made.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    examples: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of CSV files to load, once.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Also run this model: on vLLM where there is a GPU, else on llama-server.")
    ] = None,
    model_port: Annotated[int, typer.Option(min=1, max=65535, help="Its port, on loopback.")] = 8100,
) -> None:
    """Run the HTTP gateway; with no Redis set, a worker too."""
    from tabletrace_app.access.callers import CREATE_A_KEY
    from tabletrace_app.access.keyless import is_loopback
    from tabletrace_app.monitoring.logs import start_log
    from tabletrace_app.server import GatewayServer, listen, url_of
    from tabletrace_app.startup.examples import curl_line, load_example_dataset, load_examples
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store

    if model_arguments and not model:
        fail(f"'{model_arguments[0]}' is no option. Arguments for a model's server need --model.", 2)
    settings = read_settings()
    if model and not settings.embedded:
        fail("with Redis set, workers call the model. Start it with `tabletrace worker --vllm`.", 2)
    if model and settings.llm_url:
        fail("--model starts a server, and TABLETRACE_LLM_URL names another. Give only one of them.", 2)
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

    with listener, migrated_store(settings) as store, ExitStack() as running:
        greeting.append(f"Database: {store.database.description}")
        if has_keys := store.keys.exist():
            greeting.append("Requests under /v1 need an API key.")
        if not settings.embedded:
            greeting.append("Jobs go to Redis; run `tabletrace worker` to answer them.")
        if examples is not None:
            table_ids = load_examples(examples, settings, store)
            greeting.append(f"Example tables: {', '.join(table_ids) or 'none'}")
            if dataset_id := load_example_dataset(examples, table_ids, store):
                greeting.append(f"Example dataset: {dataset_id}")
            if line := curl_line(examples, url):
                key = ' -H "Authorization: Bearer $KEY"' if has_keys else ""
                greeting.append(f"Ask a question from another terminal:\n\n{line}{key}\n")
        # Uvicorn raises the signal again once it has shut down, and SIGTERM's default would skip all cleaning up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            if model:
                settings = _with_model(settings, model, model_port, tuple(model_arguments or ()), running)
                check = "" if model_port == 8100 else f" --url {settings.llm_url}"
                greeting.append(f"Model: {model}. Measure it from another terminal: tabletrace check-model{check}")
            GatewayServer(settings, store, on_ready=lambda: typer.echo("\n".join(greeting))).run([listener])


def _with_model(
    settings: "Settings", model: str, port: int, arguments: tuple[str, ...], running: ExitStack
) -> "Settings":
    """Starts the model's server, which lasts as long as `running`, and gives settings that name it."""
    from tabletrace_workers.model_servers import StartFailed, server_for
    from tabletrace_workers.supervisor import supervised

    try:
        server = server_for(model)(model, port, arguments, settings.llm_slots)
        server.command()
        warn(f"starting {server.title} with {model}. A first start downloads the model, which can take minutes.")
        running.enter_context(supervised(server, "--model-port"))
    except StartFailed as error:
        fail(str(error))
    return settings.model_copy(update={"llm_url": server.url, "llm_model": None})
