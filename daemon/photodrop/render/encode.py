"""Turns a picture into a rendition's bytes."""

from dataclasses import dataclass
from importlib import import_module
from io import BytesIO

from PIL import Image

from photodrop.formats import jpeg
from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.metadata import Metadata
from photodrop.render import colour, turbo
from photodrop.render.colour import Profile
from photodrop.render.errors import BadPicture
from photodrop.render.metadata import exif_for, xmp_for
from photodrop.render.photo import PhotoHeader
from photodrop.render.plan import RenditionSpec
from photodrop.render.planar import Planar, as_image
from photodrop.render.result import Rendition

# Pillow's plugin, and the longest edge that the format's usual decoders take.
_FORMATS = {"jpeg": ("Jpeg", 65500), "webp": ("WebP", 16383), "avif": ("Avif", 32768)}


@dataclass(frozen=True)
class Picture:
    image: Image.Image | Planar  # upright; L, RGB, premultiplied RGBa, or planes for TurboJPEG
    icc: bytes  # the RGB profile that describes `image`, unless it is sRGB
    original: Profile  # the one that describes the photo's own pixels
    metadata: Metadata


def encode(
    picture: Picture, photo: PhotoHeader, spec: RenditionSpec, taken: CaptureTime | None
) -> Rendition:
    image = picture.image
    own = None
    fits = spec.format == "jpeg" and image.size == photo.size
    if fits and (not spec.srgb or colour.is_srgb(picture.original)):
        own = photo.as_jpeg()
    icc = b"" if spec.srgb else picture.original.data if own else picture.icc
    exif = exif_for(picture.metadata, spec.metadata, taken, srgb=not icc)
    xmp = xmp_for(picture.metadata, spec.metadata, taken, image.size, cropped=spec.square)
    if own:
        data = jpeg.with_metadata(own, exif=exif, xmp=xmp, icc=icc)
    else:
        if spec.srgb and not colour.is_srgb(profile := colour.SRGB._replace(data=picture.icc)):
            image = colour.to_srgb(as_image(image), profile)
        data = _compress(image, spec, exif=exif, xmp=xmp, icc=icc)
    return Rendition(spec.name, data, image.size, skipped=bool(own))


def _compress(
    image: Image.Image | Planar, spec: RenditionSpec, *, exif: bytes, xmp: bytes, icc: bytes
) -> bytes:
    plugin, longest = _FORMATS[spec.format]
    if max(image.size) > longest:
        raise BadPicture(
            f"rendition '{spec.name}' would be {max(image.size)} pixels long, "
            f"and {spec.format} holds at most {longest}"
        )
    if isinstance(image, Planar) and spec.format == "jpeg":
        bare = turbo.encode(image, spec.quality, progressive=spec.progressive)
        return jpeg.with_metadata(bare, exif=exif, xmp=xmp, icc=icc)
    image = as_image(image)
    import_module(f"PIL.{plugin}ImagePlugin")  # or Pillow imports all that it has, to find it
    if image.mode == "RGBa":
        image = image.convert("RGBA")
    image.info = {}  # Pillow would save some of it
    out = BytesIO()
    if spec.format == "jpeg":
        _on_white(image).save(out, "JPEG", quality=spec.quality, progressive=spec.progressive)
        return jpeg.with_metadata(out.getvalue(), exif=exif, xmp=xmp, icc=icc)
    # One thread, as AVIF's bytes would otherwise depend on the machine.
    image.save(
        out, plugin, quality=spec.quality, exif=exif, xmp=xmp, icc_profile=icc, max_threads=1
    )
    return out.getvalue()


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white
