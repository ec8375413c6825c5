"""Tells systemd how the daemon is doing. Outside a unit of Type=notify, this does nothing."""

import asyncio
import os
import socket
from contextlib import suppress

from photodrop.engine import Monitor, first_finished, next_beat
from photodrop.model.photo import State

_STATUS_SECONDS = 1  # the least between two status lines


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(1)
            sender.sendto(message.encode(errors="backslashreplace"), address)


async def report(monitor: Monitor, heartbeat_seconds: float) -> None:
    """Say that the daemon is ready, then keep the status line and the watchdog fed."""
    notify(f"READY=1\nSTATUS={status_line(monitor)}")
    try:
        await first_finished(_keep_status(monitor), _feed_watchdog(heartbeat_seconds))
    finally:
        notify("STOPPING=1\nSTATUS=Stopping")


def status_line(monitor: Monitor) -> str:
    counts = monitor.counts
    line = (
        f"Backlog {counts[State.PENDING]}, done {counts[State.DONE]}, failed {counts[State.FAILED]}"
    )
    # A reason can name a folder, and a line break in that would start a message of its own.
    return " ".join("; ".join([line, *monitor.troubles.values()]).split())


async def _keep_status(monitor: Monitor) -> None:
    shown = ""
    while True:
        await monitor.until(lambda: status_line(monitor) != shown)  # noqa: B023
        shown = status_line(monitor)
        notify(f"STATUS={shown}")
        await asyncio.sleep(_STATUS_SECONDS)


async def _feed_watchdog(heartbeat_seconds: float) -> None:
    """From the loop, with no call to a disk: a hung mount is no reason for a restart."""
    limit = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    while limit:
        notify("WATCHDOG=1")
        await next_beat(min(heartbeat_seconds, limit / 2))
    await asyncio.Future()
