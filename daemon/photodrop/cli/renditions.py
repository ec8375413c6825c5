"""Turns the settings of the renditions into what the renderer takes."""

from collections.abc import Mapping

from photodrop.render.plan import RenditionSpec
from photodrop.render.video.plan import CopySpec
from photodrop.settings.renditions import RenditionSection


def picture_specs(enabled: Mapping[str, RenditionSection]) -> tuple[RenditionSpec, ...]:
    return tuple(
        RenditionSpec(name, each.size, **each.model_dump(exclude={"enabled", "size", "when"}))
        for name, each in enabled.items()
        if each.format != "mp4"
    )


def copy_specs(enabled: Mapping[str, RenditionSection]) -> tuple[CopySpec, ...]:
    return tuple(
        CopySpec(name, each.size, each.quality, keeps_time=each.metadata != "none")
        for name, each in enabled.items()
        if each.format == "mp4"
    )
