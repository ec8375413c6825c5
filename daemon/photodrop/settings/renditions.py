"""The settings of a rendition."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from photodrop.settings.values import Section, Whole, not_boolean

_MAX_EDGE = 65_500  # a JPEG's

RenditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


def _box(value: object) -> tuple[int, int]:
    edges = [str(edge) for edge in value] if isinstance(value, list) else [str(value)] * 2
    if len(edges) != 2 or not all(e.isdecimal() and 0 < int(e) <= _MAX_EDGE for e in edges):
        raise ValueError(f"it should be a longest edge or [width, height], from 1 to {_MAX_EDGE}")
    return int(edges[0]), int(edges[1])


def _share(value: object) -> object:
    if isinstance(value, str) and value.endswith("%"):
        return float(value[:-1]) / 100
    return not_boolean(value)


class RenditionSection(Section):
    enabled: bool = True
    size: Annotated[tuple[int, int], PlainValidator(_box)]
    format: Literal["jpeg", "webp", "avif", "mp4"] = "jpeg"
    when: Literal["always", "viewed"] = "always"
    quality: Whole = Field(85, ge=1, le=100)
    progressive: bool = False
    srgb: bool = False
    square: bool = False
    metadata: Literal["none", "private", "location"] = "private"
    undershoot: Annotated[float, BeforeValidator(_share)] = Field(0, ge=0, le=0.5)
    panorama_scale: Whole = Field(1, ge=1, le=10)

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        if self.format == "mp4":
            for key in ("progressive", "srgb", "square", "undershoot", "panorama_scale"):
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise ValueError(f'{key} is for pictures, and not for the format "mp4"')
            if self.metadata == "location":
                raise ValueError('the format "mp4" never keeps a location')
        return self


def some_enabled(renditions: dict[str, RenditionSection]) -> dict[str, RenditionSection]:
    if not any(each.enabled and each.format != "mp4" for each in renditions.values()):
        raise ValueError("at least one rendition has to be enabled that is a picture")
    return renditions


DEFAULT_RENDITIONS: dict[str, dict[str, object]] = {
    "high": {"size": 2048, "panorama_scale": 3},
    "low": {"size": 960, "panorama_scale": 3},
    "thumb": {"size": 320},
    "video": {"size": 1920, "format": "mp4", "when": "viewed"},
}
