"""MCP over standard input and output: a gateway with no socket, on a store that lasts as long as the process."""

from mcp.server.stdio import stdio_server

from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace_app.agents.server import mcp_server
from tabletrace_app.gateway import create_gateway


async def serve_stdio(settings: Settings, store: Store) -> None:
    """Returns when the client closes its end."""
    gateway = create_gateway(settings, store)
    server = mcp_server(gateway)
    async with gateway.router.lifespan_context(gateway), stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
