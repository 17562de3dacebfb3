"""`tabletrace worker`"""

from typing import Annotated

import typer

from tabletrace_app.terminal.messages import fail


def worker(
    vllm_arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- VLLM_ARGUMENTS]", help="Passed on to `vllm serve`.")
    ] = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve Prometheus metrics on this port; 0 takes a free one.")
    ] = None,
    metrics_host: Annotated[str, typer.Option(help="The address for the metrics, which need no key.")] = "127.0.0.1",
    vllm: Annotated[bool, typer.Option("--vllm", help="Start vLLM on this host, and keep it running.")] = False,
    vllm_model: Annotated[
        str | None, typer.Option(help="The model that it serves.", show_default="Qwen/Qwen3.5-9B")
    ] = None,
    vllm_port: Annotated[int, typer.Option(min=1, max=65535, help="Its port, on loopback.")] = 8100,
) -> None:
    """Answer the jobs that gateways put on Redis."""
    import asyncio

    from tabletrace_app.monitoring.logs import start_log
    from tabletrace_app.startup.settings import read_settings
    from tabletrace_app.startup.store import migrated_store
    from tabletrace_workers.model_servers import DEFAULT_MODEL, StartFailed, Vllm
    from tabletrace_workers.process import beside, run_until_stopped

    if not vllm and (vllm_model or vllm_arguments):
        fail("--vllm-model and arguments for vLLM need --vllm.", 2)
    settings = read_settings()
    if settings.embedded:
        fail("a worker needs TABLETRACE_REDIS_URL. Without Redis, `tabletrace serve` answers its own jobs.", 2)
    start_log(settings)
    arguments = tuple(vllm_arguments or ())
    server = Vllm(vllm_model or DEFAULT_MODEL, vllm_port, arguments, settings.llm_slots) if vllm else None
    metrics = "" if metrics_port is None else f", and metrics at {_serve_metrics(metrics_host, metrics_port)}"
    with migrated_store(settings) as store:
        slots = (beside(settings, server) if server else settings).interactive_slots
        greeting = f"Tabletrace's worker is ready, with {slots} slots on {store.database.description}"
        greeting += metrics
        if store.database.is_sqlite:
            greeting += "\nThe gateway must use this same file. Across machines, set TABLETRACE_DATABASE_URL."
        try:
            asyncio.run(run_until_stopped(settings, store, lambda: typer.echo(greeting), server))
        except StartFailed as error:
            fail(str(error))


def _serve_metrics(host: str, port: int) -> str:
    from prometheus_client import start_http_server

    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        fail(f"cannot serve metrics on {host} port {port}: {error.strerror}. Choose another --metrics-port.")
    return f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
