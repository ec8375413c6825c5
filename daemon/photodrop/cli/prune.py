"""`photodrop prune`: asks the daemon, or does the work itself if none is running."""

import asyncio
from contextlib import suppress
from pathlib import Path

import aiohttp

from photodrop.cli.address import find_address
from photodrop.cli.wiring import DEFAULT_STATE, make_config, with_ingest
from photodrop.ingest.service import Ingest, Unavailable
from photodrop.settings import Address, Settings
from photodrop.store.catalog import CATALOG_NAME
from photodrop.store.errors import InUse, Refused
from photodrop.store.marker import Marker

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def prune(settings: Settings, *, ask_daemon: bool) -> int:
    """Gives the number of photos that were pruned."""
    address = settings.http.listen
    if settings.output and not ask_daemon:
        state = settings.state or settings.output / DEFAULT_STATE
        with suppress(InUse):
            return _prune_here(settings, settings.output, state)
        address = find_address(state) or address
    token = settings.http.token
    return asyncio.run(_ask(address, token.get_secret_value() if token else None))


def _prune_here(settings: Settings, output: Path, state: Path) -> int:
    try:
        marker = Marker(output)
    except OSError as error:
        message = f"cannot open {output} as an output folder of photodrop: {error.strerror}"
        raise Refused(message) from None
    marker.close()
    if not (state / CATALOG_NAME).exists():
        raise Refused(f"there is no catalog in {state}; give the daemon's settings with --config")
    settings = settings.model_copy(update={"drop": settings.drop or Path(marker.drop)})
    return with_ingest(settings, make_config(settings), Ingest.prune)


async def _ask(address: Address, token: str | None) -> int:
    address = address._replace(host=_ANY_ADDRESS.get(address.host, address.host))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    timeout = aiohttp.ClientTimeout(total=None, connect=5)
    try:
        async with (
            aiohttp.ClientSession(headers=headers, timeout=timeout) as client,
            client.post(f"http://{address}/api/prune", allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise Unavailable(f"the daemon at {address} says: {await response.text()}")
            return int((await response.json())["pruned"])
    except (aiohttp.ClientError, TimeoutError):
        raise Unavailable(
            f"no daemon answers at {address}; name it with --listen, or its folders with "
            "--config or --output"
        ) from None
