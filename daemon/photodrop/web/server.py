"""Listens, within limits that keep a careless client from using up the daemon."""

import asyncio
import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError

MAX_CONNECTIONS = 256
IDLE_SECONDS = 75  # with no whole request; longer than Prometheus's usual interval
STALL_SECONDS = 30.0  # after which a client that has stopped reading is dropped

_TOO_MANY = (
    b"HTTP/1.1 503 Service Unavailable\r\n"
    b"Connection: close\r\nContent-Length: 0\r\nRetry-After: 5\r\n\r\n"
)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a malformed request by quoting it, token and all."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


class _RejectConnection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        transport.write(_TOO_MANY)
        transport.close()


class Server:
    def __init__(self, app: web.Application) -> None:
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
        self._runner = web.AppRunner(
            app,
            access_log=None,  # a URL can hold the token
            shutdown_timeout=0.2,  # event streams never end by themselves
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
            handler_cancellation=True,  # a client that leaves stops counting as a viewer
        )
        self._listener: asyncio.Server | None = None

    async def listen(self, host: str, port: int) -> int:
        """Gives the port, which the kernel chooses for 0."""
        await self._runner.setup()
        self._listener = await asyncio.get_running_loop().create_server(self._accept, host, port)
        return int(self._listener.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
            await self._runner.cleanup()

    def _accept(self) -> asyncio.Protocol:
        server = self._runner.server
        return (
            server()
            if server and len(server.connections) < MAX_CONNECTIONS
            else _RejectConnection()
        )


async def send(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    """Waits while the client is behind. If it has left or stalled, the handler is cancelled."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            await response.write(data)
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()  # closing would wait for it to take the rest
        raise asyncio.CancelledError from None
