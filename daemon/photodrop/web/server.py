"""Listens, within limits that keep a careless client from using up the daemon."""

import asyncio

from aiohttp import web

MAX_CONNECTIONS = 256
IDLE_SECONDS = 75  # with no whole request; longer than Prometheus's usual interval

_TOO_MANY = (
    b"HTTP/1.1 503 Service Unavailable\r\n"
    b"Connection: close\r\nContent-Length: 0\r\nRetry-After: 5\r\n\r\n"
)


class _TurnAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        transport.write(_TOO_MANY)
        transport.close()


class Server:
    def __init__(self, app: web.Application) -> None:
        self._runner = web.AppRunner(
            app,
            access_log=None,
            shutdown_timeout=1,
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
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
        return server() if server and len(server.connections) < MAX_CONNECTIONS else _TurnAway()
