"""What the holder of each token may do, and what a viewer is not told."""

from enum import StrEnum
from typing import Any

from aiohttp import web


class Role(StrEnum):
    OWNER = "owner"
    VIEWER = "viewer"  # may look, play and download


ROLE = web.RequestKey("role", Role)  # set on each request that has a token, or needs none

# These list what is allowed, so that a new route or field is the owner's until it is added here.
_VIEWERS_ROUTES = {
    "/",
    "/favicon.ico",
    "/api/status",
    "/api/photos",
    "/api/folders",
    "/api/timeline",
    "/api/downloads",
    "/api/export",
    "/api/events",
    "/api/viewing",
}
_VIEWERS_ROUTE_STARTS = ("/page/", "/renditions/", "/api/photos/")
_VIEWERS_STATUS = (
    "running",
    "version",
    "paused",
    "backlog",
    "rate",
    "seconds_left",
    "photos",
    "queue",
    "renditions",
    "video_renditions",
)
_VIEWERS_STATUS_LISTS = {
    "sources": ("name", "folder", "mode"),
    "troubles": ("kind",),
    "workers": ("state", "photo", "stage", "progress"),
}


def may_use(role: Role, route: str) -> bool:
    return role is Role.OWNER or route in _VIEWERS_ROUTES or route.startswith(_VIEWERS_ROUTE_STARTS)


def status_for(role: Role, status: dict[str, Any]) -> dict[str, Any]:
    if role is Role.OWNER:
        return status
    lists = {
        name: [{key: each[key] for key in keys} for each in status[name]]
        for name, keys in _VIEWERS_STATUS_LISTS.items()
    }
    return {key: status[key] for key in _VIEWERS_STATUS} | lists


def photo_for(role: Role, photo: dict[str, Any]) -> dict[str, Any]:
    """A reason can name a folder of the server, and the advice is for whoever runs it."""
    return photo if role is Role.OWNER else photo | dict.fromkeys(("reason", "advice", "held"))


def outage_for(role: Role, reason: str) -> str:
    return reason if role is Role.OWNER else "photodrop cannot do that just now; try again later"
