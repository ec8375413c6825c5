"""Turns the settings of the renditions into what the renderer takes."""

from collections.abc import Mapping

from photodrop.cli.watermarks import load_watermark
from photodrop.model.policy import Choice
from photodrop.render.plan import RenditionSpec
from photodrop.render.video.plan import CopySpec
from photodrop.settings.renditions import RenditionSection, keeps_hdr_by_default

# These say when, and for which photos, a rendition is made. The renderer has no use for them.
_FOR_THE_POLICY = {"enabled", "when", "only", "min_rating"}


def picture_specs(enabled: Mapping[str, RenditionSection]) -> tuple[RenditionSpec, ...]:
    """Reads each watermark's file, and raises `SettingsError` if one cannot be used."""
    return tuple(
        _picture_spec(name, each) for name, each in enabled.items() if each.format != "mp4"
    )


def _picture_spec(name: str, section: RenditionSection) -> RenditionSpec:
    by_default = keeps_hdr_by_default(name, section)
    return RenditionSpec(
        name,
        section.size,
        watermark=load_watermark(name, section.watermark) if section.watermark else None,
        hdr=by_default if section.hdr is None else section.hdr,
        is_for_some=_is_for_some(section),
        is_on_view=section.when == "viewed",
        # What was made by default may have a map or lack one, so either choice has it redone.
        is_hdr_in_recipe=section.hdr is not None and (section.hdr or by_default),
        **section.model_dump(exclude={*_FOR_THE_POLICY, "size", "watermark", "hdr"}),
    )


def copy_specs(enabled: Mapping[str, RenditionSection]) -> tuple[CopySpec, ...]:
    return tuple(
        CopySpec(name, each.size, each.quality, keeps_time=each.metadata != "none")
        for name, each in enabled.items()
        if each.format == "mp4"
    )


def selections(enabled: Mapping[str, RenditionSection]) -> dict[str, Choice]:
    chosen = {name: each for name, each in enabled.items() if _is_for_some(each)}
    return {name: Choice(tuple(each.only), each.min_rating or 0) for name, each in chosen.items()}


def _is_for_some(section: RenditionSection) -> bool:
    return bool(section.only) or section.min_rating is not None
