"""Writes to a client, and lets go of one that has stopped reading."""

import asyncio

from aiohttp import web

STALL_SECONDS = 30.0


async def send(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    """Waits while the client is behind. If it has left or stalled, the handler is cancelled."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            await response.write(data)
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()  # closing would wait for it to take the rest
        raise asyncio.CancelledError from None
