"""The gateway on a socket."""

import socket
from collections.abc import Callable

import uvicorn

from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace_app.gateway import create_gateway
from tabletrace_app.monitoring.logs import LogRequests


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # Accepted sockets inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class GatewayServer(uvicorn.Server):
    def __init__(self, settings: Settings, store: Store, on_ready: Callable[[], None]) -> None:
        self._gateway = create_gateway(settings, store)
        self._on_ready = on_ready
        config = uvicorn.Config(
            # Outside the application's own middleware, so that the reply to a crash has an id too.
            LogRequests(self._gateway),
            log_config=None,
            access_log=False,
            lifespan="on",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=max(1, round(settings.drain_seconds)),
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._gateway.state.backend.close_waits()
        await super().shutdown(sockets)
