"""MCP over standard input and output: a gateway with no socket, on a store that lasts as long as the process."""

from fastapi import FastAPI
from mcp.server.stdio import stdio_server

from tabletrace_app.agents.server import mcp_server


async def serve_stdio(gateway: FastAPI) -> None:
    """Returns when the client closes its end."""
    server = mcp_server(gateway)
    async with gateway.router.lifespan_context(gateway), stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
