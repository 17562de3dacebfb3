"""HTTP to a model server. It uses aiohttp, whose calls take a quarter of the CPU that httpx's do."""

import base64
import ipaddress
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import httpx
from pydantic_core import to_json

if TYPE_CHECKING:
    import aiohttp

_CONNECT_SECONDS = 10.0
# vLLM closes a connection that has been idle for 5 seconds, and a request sent at that moment is lost.
_KEEP_ALIVE_SECONDS = 4


class Unreachable(Exception):
    """No whole reply came."""


class Silent(Unreachable):
    """The server took the request, and then sent nothing for the whole read timeout."""


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes
    retry_after: str

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


class Transport:
    """Cancelling a call closes its connection. Redirects are not followed."""

    def __init__(self, address: httpx.URL, api_key: str, read_timeout: float) -> None:
        # Azure's portal shows a deployment's address with the route at its end.
        whole = str(address.copy_with(username=None, password=None, query=None))
        self.url = whole.rstrip("/").removesuffix("/chat/completions")
        """The address without credentials, fit for messages."""
        self._address = address
        self._query = address.params.multi_items()
        self._api_key = api_key
        self._read_timeout = read_timeout
        self._session: aiohttp.ClientSession | None = None

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None

    async def send(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        # Imported here, since it takes a third of a second and many processes never call a model.
        import aiohttp

        session = self._session = self._session or self._new_session()
        data = None if body is None else to_json(body)
        try:
            async with session.request(
                method, self.url + path, params=self._query, data=data, headers=headers, allow_redirects=False
            ) as response:
                return Reply(response.status, await response.read(), response.headers.get("Retry-After", ""))
        except aiohttp.SocketTimeoutError:
            raise Silent from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(error.strerror or type(error).__name__) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            # The other errors' messages can hold the URL's query, and so a secret.
            raise Unreachable(type(error).__name__) from None

    def _new_session(self) -> "aiohttp.ClientSession":
        import aiohttp

        address, headers = self._address, {"Content-Type": "application/json"}
        if address.username:
            credentials = f"{address.username}:{address.password}".encode()
            headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        elif self._api_key and "/openai/deployments/" in address.path:
            # Azure's older routes take a bearer token to be one of Entra's.
            headers["api-key"] = self._api_key
        elif self._api_key:
            headers["Authorization"] = f"Bearer {self._api_key}"
        trust = httpx.create_ssl_context() if address.scheme == "https" else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=trust),
            headers=headers,
            proxy=proxy_for(address),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=self._read_timeout),
        )


def _is_this_host(address: httpx.URL) -> bool:
    """Such an address is never called through a proxy, which would be sent the cells and the key."""
    try:
        number = ipaddress.ip_address(address.host)
    except ValueError:
        return address.host.removesuffix(".").rpartition(".")[2] == "localhost"
    number = getattr(number, "ipv4_mapped", None) or number
    return number.is_loopback or number.is_unspecified


def direct_mounts(address: httpx.URL) -> dict[str, None]:
    """The `mounts` that keep an httpx client off the environment's proxies, if it calls this host."""
    return {f"{address.scheme}://{address.netloc.decode()}": None} if _is_this_host(address) else {}


def proxy_for(address: httpx.URL) -> str | None:
    """Read once: aiohttp's own `trust_env` reads the environment and `.netrc` on a thread, for every request."""
    if _is_this_host(address) or urllib.request.proxy_bypass(address.netloc.decode()):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
