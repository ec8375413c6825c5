"""Puts the cluster beside a run, if the settings name one. Otherwise Dask is never imported."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from photodrop.engine import Engine
from photodrop.settings import ClusterSection, Settings
from photodrop.settings.values import SettingsError


def check_cluster(cluster: ClusterSection) -> None:
    """Raises `SettingsError` if this machine lacks something that the cluster's settings need."""
    if cluster.address is None:
        return
    if find_spec("distributed") is None:
        from photodrop.installation import how_to_add

        raise SettingsError(
            "the setting cluster.address needs an optional part of photodrop, the 'cluster' "
            f"extra; to install it, {how_to_add('cluster')}"
        )
    for key, file in cluster:
        if isinstance(file, Path) and not os.access(file, os.R_OK):
            raise SettingsError(f"the setting cluster.{key} is wrong: cannot read {file}")


@asynccontextmanager
async def using_cluster(engine: Engine, settings: Settings, *, wait: bool) -> AsyncIterator[None]:
    """With `wait`, it begins once the helpers are known, or it is known that there are none."""
    cluster = settings.cluster
    if cluster.address is None:
        yield
        return
    check_cluster(cluster)
    from photodrop.cluster.link import Link
    from photodrop.cluster.slots import ClusterExecutor

    link = Link(
        cluster.address,
        engine.monitor,
        tls_ca_file=cluster.tls_ca_file,
        tls_client_cert=cluster.tls_cert,
        tls_client_key=cluster.tls_key,
    )
    most_bytes = int(cluster.max_in_flight)
    engine.use_executor(ClusterExecutor(link, engine, most_bytes))
    running = asyncio.create_task(link.run())
    try:
        if wait:
            await link.has_tried.wait()
        yield
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
