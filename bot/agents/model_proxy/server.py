"""The server on loopback that takes the model calls of one turn."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl

import h11
import httpx

from bot.agents.errors import AgentError
from bot.agents.model_proxy.forwarding import Call, Forwarder, asking_for_usage
from bot.agents.model_proxy.screening import Refused, screen
from bot.agents.model_proxy.vendors import Endpoint
from bot.agents.model_proxy.wire import Exchange
from bot.agents.protocol import Trouble

log = logging.getLogger(__name__)

CALLS_AT_ONCE = 16
"""Further calls wait. This bounds our memory, and how far parallel calls can pass a limit."""
_MOST_CONNECTIONS = 128
_SECONDS_FOR_HEADERS = 30
_READ_IN_A_THREAD = 1 << 19  # A longer body would hold up the service's event loop.
_MOST_NOTES = 20
_STAND_IN_PREFIX = "autoloop-stand-in-"
_CREDENTIAL_HEADERS = (b"x-api-key", b"authorization", b"api-key")
_QUERY_PARAMETERS = ("beta", "api-version")


class ModelProxy:
    def __init__(
        self,
        forwarders: Mapping[str, Forwarder],
        network_is_open: bool,
        note: Callable[[str], None],
    ) -> None:
        """`forwarders` are by vendor. `note` writes a line to the run's output."""
        self.stand_in = _STAND_IN_PREFIX + secrets.token_hex(24)
        self.stopped: asyncio.Future[Trouble] = asyncio.Future()
        """Gets a result when the turn must end, as at a limit on spending."""
        self._forwarders, self._network_is_open, self._note = forwarders, network_is_open, note
        self._secret_path = secrets.token_hex(16)
        self._port = 0
        self._slots = asyncio.Semaphore(CALLS_AT_ONCE)
        self._one_long_body = asyncio.Lock()  # Parsing takes many times a body's size.
        self._connections: set[asyncio.Task[None]] = set()
        self._noted: set[str] = set()
        self._closed = False

    def base_url(self, vendor: str) -> str:
        version = self._forwarders[vendor].upstream.version
        return f"http://127.0.0.1:{self._port}/{self._secret_path}/{vendor}{version}"

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """Serve for the length of the block. Calls still under way are then cut off and charged."""
        try:
            server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        except OSError as error:
            fix = 'Let the service listen on 127.0.0.1, or give the agent `"modelProxy": false`.'
            cause = f"The model's proxy can't start ({error.strerror or error}). {fix}"
            raise AgentError(Trouble("setup", cause)) from error
        self._port = server.sockets[0].getsockname()[1]
        try:
            yield
        finally:
            self._closed = True
            server.close()
            for task in self._connections:
                task.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._closed or len(self._connections) >= _MOST_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(self._serve(Exchange(reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, exchange: Exchange) -> None:
        with suppress(h11.ProtocolError, OSError):
            async with asyncio.timeout(_SECONDS_FOR_HEADERS):
                request = await exchange.request()
            try:
                await self._forward(request, exchange)
            except Refused as refusal:
                self._note_once(str(refusal))
                # In the middle of an answer, closing the connection tells that it broke off.
                if not exchange.has_responded:
                    await exchange.refuse(refusal)
            except AgentError as error:
                self._stop(error.trouble)
                # Programs would repeat a call after a 429, but not after a 403.
                await exchange.refuse(Refused(403, error.trouble.cause))
            except (h11.ProtocolError, OSError):
                raise
            except Exception as error:
                # The call may have gone uncounted, so the turn can't go on.
                log.exception("The model's proxy failed")
                self._stop(Trouble("failed", f"The model's proxy failed: {error!r:.300}."))

    async def _forward(self, request: h11.Request, exchange: Exchange) -> None:
        forwarder, endpoint, url = self._route(request)

        def read(body: bytes) -> Call:
            parsed = screen(body, self._network_is_open)
            return Call(
                endpoint=endpoint,
                url=url,
                headers=request.headers,
                body=asking_for_usage(endpoint, body, parsed),
                model=parsed["model"],
            )

        async with self._slots:
            body = await exchange.body()
            if len(body) < _READ_IN_A_THREAD:
                call = read(body)
            else:
                async with self._one_long_body:
                    call = await asyncio.to_thread(read, body)
            await forwarder.forward(call, exchange)

    def _route(self, request: h11.Request) -> tuple[Forwarder, Endpoint, httpx.URL]:
        """Return where the request goes. Raise `Refused` unless it is this turn's model call."""
        target, _, query = request.target.decode("latin-1").partition("?")
        secret, _, rest = target.removeprefix("/").partition("/")
        if not secrets.compare_digest(secret.encode(), self._secret_path.encode()):
            raise Refused(401, "A request was refused, since it is not to this run's base URL.")
        if not self._has_credential(request):
            raise Refused(401, "A request was refused, since it lacks this run's stand-in key.")
        vendor, slash, path = rest.partition("/")
        forwarder = self._forwarders.get(vendor)
        route = forwarder.upstream.route(slash + path) if forwarder else None
        if forwarder is None or route is None or request.method != b"POST":
            what = f"{request.method.decode()} /{path}"
            raise Refused(403, f"{what!r:.100} was refused, since only model calls are forwarded.")
        endpoint, url = route
        kept = {name: value for name, value in parse_qsl(query) if name in _QUERY_PARAMETERS}
        return forwarder, endpoint, url.copy_merge_params(kept) if kept else url

    def _has_credential(self, request: h11.Request) -> bool:
        """Return whether there is a credential to replace. Another run's stand-in is none.

        The base URL has already shown who calls, so a program's own placeholder will do.
        """
        given = [value for name, value in request.headers if name in _CREDENTIAL_HEADERS]
        stand_ins = [value for value in given if _STAND_IN_PREFIX.encode() in value]
        return bool(given) and all(value.endswith(self.stand_in.encode()) for value in stand_ins)

    def _stop(self, trouble: Trouble) -> None:
        self._note_once(trouble.cause)
        if not self.stopped.done():
            self.stopped.set_result(trouble)

    def _note_once(self, text: str) -> None:
        if text not in self._noted and len(self._noted) < _MOST_NOTES:
            self._noted.add(text)
            self._note(f"autoloop: {text}")
