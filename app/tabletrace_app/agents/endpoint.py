"""MCP over Streamable HTTP. It keeps no session, so any gateway can answer any request."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from anyio import to_thread
from starlette.types import ASGIApp, Receive, Scope, Send

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server


class McpEndpoint:
    """The guard has admitted the request by now, Host and Origin included, so the SDK's own checks of those are off."""

    def __init__(self, gateway: ASGIApp, max_request_bytes: int) -> None:
        self._gateway = gateway
        self._max_request_bytes = max_request_bytes
        self._server: Server[Any] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._server is None:
            # The SDK is slow to load, and most gateways never need it.
            module = await to_thread.run_sync(import_module, "tabletrace_app.agents.server")
            self._server = module.mcp_server(self._gateway)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        manager = StreamableHTTPSessionManager(
            self._server, json_response=True, stateless=True, max_request_body_size=self._max_request_bytes
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)
