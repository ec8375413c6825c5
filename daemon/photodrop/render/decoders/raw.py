"""Camera RAW, through LibRaw: the camera's own preview if it is large enough, else developed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from math import sqrt
from typing import TYPE_CHECKING
from zlib import crc32

from PIL import Image

from photodrop.formats import raw_metadata, tiff
from photodrop.formats.boxes import overruns
from photodrop.formats.dng import Dng, dng_of
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format, sniff
from photodrop.render import colour, resample
from photodrop.render.decoders import raw_previews
from photodrop.render.decoders.raw_frame import Framing, SensorFrame
from photodrop.render.decoders.raw_previews import RawPreview
from photodrop.render.errors import BadPicture, CutPicture, MissingExtra
from photodrop.render.fast_paths import FastPath
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, decoder_errors
from photodrop.render.plan import fit_within, installed_extras
from photodrop.render.planar import as_image
from photodrop.render.shrink import shrink
from photodrop.render.turning import TRANSPOSITIONS, unless_exifs

if TYPE_CHECKING:
    from rawpy import ImageSizes, RawPy

_ORIENTATIONS = dict(zip((0, 1, 3, 2, 4, 6, 7, 5), range(1, 9), strict=True))  # by LibRaw's flip
_LIBRARY_COST = 24 << 20  # LibRaw, and numpy with it
_THUMBNAIL_EDGE = 256  # of the thumbnail that Adobe's programs put into every DNG
_SAMPLE_EDGE = 192  # of the small copies whose tones are compared
_FILLER_BYTES = 1 << 16
_IS_CUT = "the RAW file ends before its picture does"


def read(data: bytes) -> PhotoHeader:
    dng = dng_of(data)
    if dng and dng.is_jpeg_xl:
        return _best_preview_alone(data, dng)
    if "raw" not in installed_extras():
        raise MissingExtra("raw", "a camera RAW")
    previews = raw_previews.of_dng(data, dng.previews)[0] if dng else []
    with _opened(data) as raw:
        sizes, preview = raw.sizes, previews[0] if previews else _libraws_preview(raw)
    metadata = raw_metadata.read(data, preview.metadata if preview else Metadata())
    frame = _frame(sizes, preview, dng)
    decodings: list[Decoding] = []
    # A preview can be whole in a file that is not. Developing finds out.
    if preview and not _is_cut(data) and (framing := frame.in_preview(preview.size)):
        decodings += _from_preview(preview, framing, metadata.exif)
    develop = partial(_develop, data, frame, preview, metadata.exif)
    half, sensor = (frame.size[0] // 2, frame.size[1] // 2), sizes.raw_width * sizes.raw_height
    sampling = _for_sample(preview).cost if preview else 0
    decodings.append(Decoding(half, 12 * sensor + sampling, partial(develop, half=True)))
    decodings.append(Decoding(frame.size, 24 * sensor + sampling, partial(develop, half=False)))
    return _header(decodings, _LIBRARY_COST + 2 * len(data), metadata, frame.orientation)


def _best_preview_alone(data: bytes, dng: Dng) -> PhotoHeader:
    """LibRaw cannot unpack sensor data that is compressed with JPEG XL."""
    if _is_cut(data):
        raise CutPicture(_IS_CUT)
    previews, lacks_jxl = raw_previews.of_dng(data, dng.previews)
    if lacks_jxl and not (previews and max(previews[0].size) > _THUMBNAIL_EDGE):
        raise MissingExtra("jxl", "the JPEG XL preview of this DNG")
    if not previews or min(dng.size) < 1:
        raise BadPicture(
            "the DNG is compressed with JPEG XL, which LibRaw cannot develop, and has no preview "
            "that can be read; save it again with a preview, or with another compression"
        )
    preview, metadata = previews[0], raw_metadata.read(data, previews[0].metadata)
    frame = SensorFrame(dng.size, metadata.exif.orientation, dng.crops)
    decodings = list(_from_preview(preview, frame.in_any_preview(preview.size), metadata.exif))
    return _header(decodings, len(data), metadata, frame.orientation)


def _header(
    decodings: list[Decoding], held: int, metadata: Metadata, orientation: int
) -> PhotoHeader:
    """`held` is the memory that is taken whichever decoding runs."""
    costed = tuple(replace(each, cost=each.cost + held) for each in decodings)
    turn = unless_exifs(orientation, metadata)
    return PhotoHeader(Format.RAW, costed[-1].size, metadata, costed, orientation=turn)


@contextmanager
def _opened(data: bytes, filler: bytes = b"") -> Iterator["RawPy"]:
    with decoder_errors(Format.RAW, partial(_is_cut, data)):
        import rawpy

        with rawpy.imread(BytesIO(data + filler)) as raw:
            yield raw


def _is_cut(data: bytes) -> bool:
    """Whether the file's own structure points past its end, as a few whole files' does too."""
    if data[4:8] == b"ftyp":
        return overruns(data)
    pages = tiff.directories(data) if sniff(data) is Format.TIFF else ()
    return any(page.cut or tiff.overruns(page, len(data)) for page in pages)


def _unpacks_past_its_end(data: bytes) -> bool:
    """LibRaw says nothing when some cameras' data runs out, so two endings are compared."""
    checksums = set()
    for filler in (b"\x00", b"\x55"):
        with _opened(data, filler * _FILLER_BYTES) as raw:
            checksums.add(crc32(raw.raw_image.data))
    return len(checksums) > 1


def _frame(sizes: "ImageSizes", preview: RawPreview | None, dng: Dng | None) -> SensorFrame:
    orientation = _ORIENTATIONS.get(sizes.flip, 1)
    if preview and sizes.height == sizes.width - 1:
        # Fujifilm's diagonal sensors: LibRaw gives the size of the square around the picture.
        edges = sorted(preview.size, reverse=True)
        width, height = (round(sizes.width * sqrt(2) * edge / sum(edges)) for edge in edges)
        return SensorFrame((width, height), orientation)
    aspect = sizes.pixel_aspect or 1  # LibRaw stretches pixels that are not square
    sensor = round(sizes.width * max(1, aspect)), round(sizes.height / min(1, aspect))
    return SensorFrame(sensor, orientation, dng.crops if dng else ())


def _libraws_preview(raw: "RawPy") -> RawPreview | None:
    import rawpy

    with suppress(rawpy.LibRawError, NotImplementedError, BadPicture):
        thumbnail = raw.extract_thumb()
        if isinstance(thumbnail.data, bytes):
            return raw_previews.of_jpeg(thumbnail.data)
    return None


def _from_preview(preview: RawPreview, framing: Framing, exif: Exif) -> Iterator[Decoding]:
    def run(decoding: Decoding) -> Pixels:
        return framing.applied(preview.pixels(decoding, exif))

    for each in preview.decodings:
        yield replace(each, size=framing.upright_size(each.size), run=partial(run, each))


def _develop(
    data: bytes, frame: SensorFrame, preview: RawPreview | None, exif: Exif, *, half: bool
) -> Pixels:
    if _is_cut(data) and _unpacks_past_its_end(data):
        raise CutPicture(_IS_CUT)
    with _opened(data) as raw:
        developed = raw.postprocess(use_camera_wb=True, half_size=half, user_flip=0)
    height, width, channels = developed.shape
    mode = "RGB" if channels == 3 else "L"
    packed = Packed(mode, (width, height), developed.data.cast("B"), width * channels)
    pixels = frame.in_developed(packed.size).applied(Pixels(packed, cicp=colour.SRGB_CODES))
    if not preview or mode != "RGB":
        return pixels
    from photodrop.render import tones

    framing = frame.in_any_preview(preview.size)
    try:
        cameras = _sample(framing.applied(preview.pixels(_for_sample(preview), exif)), exif)
    except BadPicture:
        return pixels  # the photo is sound, though its preview is not
    match = tones.match(_sample(pixels, exif), cameras)
    return replace(pixels, retouch=match.apply if match else None)


def _for_sample(preview: RawPreview) -> Decoding:
    """The cheapest that is large enough, of those that need no optional library."""
    plain = (each for each in preview.decodings if FastPath.TURBOJPEG not in each.fast_paths)
    return next((each for each in plain if max(each.size) >= _SAMPLE_EDGE), preview.decodings[-1])


def _sample(pixels: Pixels, exif: Exif) -> Image.Image:
    """A small copy, upright and in sRGB."""
    left, top, right, bottom = pixels.area or (0, 0, *pixels.image.size)
    size = max(1, round(right - left)), max(1, round(bottom - top))
    resampler = resample.chosen(frozenset({FastPath.SIMD}))
    small = as_image(shrink(pixels, fit_within(size, _SAMPLE_EDGE), resampler, square=False))
    small = colour.to_srgb(small, colour.profile_of(pixels, exif))
    if pixels.orientation in TRANSPOSITIONS:
        small = small.transpose(TRANSPOSITIONS[pixels.orientation])
    return small.convert("RGBA").convert("RGB")  # Pillow takes premultiplied colours no other way
