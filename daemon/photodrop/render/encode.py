"""Turns a picture into a rendition's bytes."""

from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from typing import TYPE_CHECKING, Any

from PIL import Image

from photodrop.formats import jpeg, xmp
from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.metadata import Metadata
from photodrop.render import colour, jpeg_planes
from photodrop.render.colour import Profile
from photodrop.render.errors import BadPicture
from photodrop.render.metadata import credits_for, exif_for, xmp_for
from photodrop.render.photo import PhotoHeader
from photodrop.render.plan import RenditionSpec
from photodrop.render.planar import Planar, as_image
from photodrop.render.result import Rendition

if TYPE_CHECKING:
    from photodrop.render.hdr import MapPicture

# Pillow's plugin, and the longest edge that the format's usual decoders take.
_FORMATS = {"jpeg": ("Jpeg", 65500), "webp": ("WebP", 16383), "avif": ("Avif", 32768)}


@dataclass(frozen=True)
class Picture:
    image: Image.Image | Planar  # upright; L, RGB, premultiplied RGBa, or JPEG's planes
    icc: bytes  # the RGB profile that describes `image`, unless it is sRGB
    original: Profile  # the one that describes the photo's own pixels
    metadata: Metadata
    gain_map: "MapPicture | None" = None


def encode(
    picture: Picture,
    photo: PhotoHeader,
    spec: RenditionSpec,
    taken: CaptureTime | None,
    sidecar_credits: tuple[tuple[str, str], ...],
) -> Rendition:
    image, metadata = picture.image, picture.metadata
    _refuse_if_too_long(image, spec)
    own = stamp = None
    fits = spec.format == "jpeg" and image.size == photo.size and not spec.watermark
    if fits and (not spec.srgb or colour.is_srgb(picture.original)):
        own = photo.as_jpeg()
    icc = b"" if spec.srgb else picture.original.data if own else picture.icc
    profile = colour.SRGB._replace(data=picture.icc)
    if spec.srgb and not own and not colour.is_srgb(profile):
        image = colour.to_srgb(as_image(image), profile)
    if spec.watermark:
        from photodrop.render.watermark import stamp_for

        stamp = stamp_for(spec.watermark, image.size)
        image = stamp.on(as_image(image), icc)

    credited = credits_for(metadata, spec.metadata, sidecar_credits)
    exif = exif_for(metadata, spec.metadata, taken, credited, srgb=not icc)
    properties = xmp_for(metadata, spec.metadata, taken, credited, image.size, cropped=spec.square)
    if spec.format != "jpeg":
        # One thread, as AVIF's bytes would otherwise depend on the machine.
        data = _saved(
            image, spec, exif=exif, xmp=xmp.packet(properties), icc_profile=icc, max_threads=1
        )
    elif spec.hdr and picture.gain_map:
        bare = own or _bare_jpeg(image, spec)
        data = picture.gain_map.attached_to(bare, stamp, exif=exif, properties=properties, icc=icc)
    else:
        bare = own or _bare_jpeg(image, spec)
        data = jpeg.with_metadata(bare, exif=exif, xmp=xmp.packet(properties), icc=icc)
    return Rendition(spec.name, data, image.size, skipped=bool(own))


def _refuse_if_too_long(image: Image.Image | Planar, spec: RenditionSpec) -> None:
    _, longest = _FORMATS[spec.format]
    if max(image.size) > longest:
        raise BadPicture(
            f"rendition '{spec.name}' would be {max(image.size)} pixels long, "
            f"and {spec.format} holds at most {longest}"
        )


def _bare_jpeg(image: Image.Image | Planar, spec: RenditionSpec) -> bytes:
    if isinstance(image, Planar):
        return jpeg_planes.encode(image, spec.quality, progressive=spec.progressive)
    return _saved(image, spec, progressive=spec.progressive)


def _saved(picture: Image.Image | Planar, spec: RenditionSpec, **options: Any) -> bytes:
    (plugin, _), image = _FORMATS[spec.format], as_image(picture)
    import_module(f"PIL.{plugin}ImagePlugin")  # or Pillow imports all that it has, to find it
    if image.mode == "RGBa":
        image = image.convert("RGBA")
    if spec.format == "jpeg":
        image = _on_white(image)
    image.info = {}  # Pillow would save some of it
    out = BytesIO()
    image.save(out, plugin, quality=spec.quality, **options)
    return out.getvalue()


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white
