"""The settings of a rendition."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from photodrop.settings.values import AbsolutePath, Pattern, Section, Whole, not_boolean

_MAX_EDGE = 65_500  # a JPEG's
_FOR_PICTURES = "progressive", "srgb", "square", "undershoot", "panorama_scale", "watermark"

RenditionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


def _box(value: object) -> tuple[int, int]:
    edges = [str(edge) for edge in value] if isinstance(value, list) else [str(value)] * 2
    if len(edges) != 2 or not all(e.isdecimal() and 0 < int(e) <= _MAX_EDGE for e in edges):
        raise ValueError(
            f"it should be the longest edge or [width, height], in pixels from 1 to {_MAX_EDGE}"
        )
    return int(edges[0]), int(edges[1])


def _share(value: object) -> object:
    if isinstance(value, str) and value.endswith("%"):
        return float(value[:-1]) / 100
    return not_boolean(value)


Share = Annotated[float, BeforeValidator(_share)]


class WatermarkSection(Section):
    text: str | None = Field(None, min_length=1, max_length=200)
    image: AbsolutePath | None = None
    font: AbsolutePath | None = None
    corner: Literal["top-left", "top-right", "bottom-left", "bottom-right", "center"] = (
        "bottom-right"
    )
    width: Share = Field(0.2, ge=0.01, le=1)
    opacity: Share = Field(0.6, ge=0.01, le=1)

    @model_validator(mode="after")
    def _is_text_or_image(self) -> Self:
        if (self.text is None) == (self.image is None):
            raise ValueError("a watermark needs either a text or an image")
        if self.font and self.image:
            raise ValueError("a font is for a text, and not for an image")
        return self


class RenditionSection(Section):
    enabled: bool = True
    size: Annotated[tuple[int, int], PlainValidator(_box)]
    format: Literal["jpeg", "webp", "avif", "mp4"] = "jpeg"
    when: Literal["always", "viewed"] = "always"
    quality: Whole = Field(85, ge=1, le=100)
    progressive: bool = False
    srgb: bool = False
    square: bool = False
    metadata: Literal["none", "private", "credits", "location"] = "private"
    undershoot: Share = Field(0, ge=0, le=0.5)
    panorama_scale: Whole = Field(1, ge=1, le=10)
    hdr: bool | None = None  # None leaves it to `keeps_hdr_by_default`
    watermark: WatermarkSection | None = None
    only: list[Pattern] = Field([])
    min_rating: Whole | None = Field(None, ge=0, le=5)

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        if self.format == "mp4":
            for key in _FOR_PICTURES:
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise ValueError(f'{key} is for pictures, and not for the format "mp4"')
            if self.metadata == "location":
                raise ValueError('the format "mp4" never keeps a location')
            if self.metadata == "credits":
                raise ValueError('the format "mp4" keeps no credits')
        if self.hdr and self.format != "jpeg":
            raise ValueError(f'hdr needs the format "jpeg"; HDR cannot be kept in "{self.format}"')
        return self


def keeps_hdr_by_default(name: str, section: RenditionSection) -> bool:
    return name == "high" and section.format == "jpeg"


def some_enabled(renditions: dict[str, RenditionSection]) -> dict[str, RenditionSection]:
    if not any(each.enabled and each.format != "mp4" for each in renditions.values()):
        raise ValueError('at least one rendition has to be enabled whose format is not "mp4"')
    return renditions


DEFAULT_RENDITIONS: dict[str, dict[str, object]] = {
    "high": {"size": 2048, "panorama_scale": 3},
    "low": {"size": 960, "panorama_scale": 3},
    "thumb": {"size": 320},
    "video": {"size": 1920, "format": "mp4", "when": "viewed"},
}
