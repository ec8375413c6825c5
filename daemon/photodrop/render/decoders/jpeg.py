"""JPEG, and the first picture of an MPO or a motion photo.

libjpeg is driven without Pillow's JPEG plugin, which gives up on some real metadata and feeds the
decoder in pieces, which is slower and fails on arithmetic coding.
"""

from functools import partial
from math import ceil

from PIL import Image

from photodrop.formats import jpeg, mpf
from photodrop.formats.jpeg import END_MARKER, Frame, Header
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render import jpeg_planes
from photodrop.render.errors import BadPicture, CutPicture
from photodrop.render.exhaustion import require_memory
from photodrop.render.fast_paths import FastPath
from photodrop.render.photo import Decoding, PhotoHeader, Pixels, decoder_errors, turned
from photodrop.render.plan import Size

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_READ_AHEAD = 8  # bytes that libjpeg wants to see beyond those it decodes
_CUT = "the JPEG file ends before its picture does"


def read(data: bytes) -> PhotoHeader:
    header = jpeg.header(data)
    if header is None and not data.endswith(END_MARKER):
        raise CutPicture(_CUT)
    if header is None or (frame := header.frame) is None:
        raise BadPicture("the JPEG file is damaged: its header describes no picture")
    if frame.bits != 8 or frame.hierarchical or len(frame.sampling) not in _MODES:
        coding = "hierarchical " if frame.hierarchical else ""
        kind = f"{coding}JPEG with {len(frame.sampling)} channels of {frame.bits} bits"
        raise BadPicture(f"a {kind} cannot be read; save it as an ordinary JPEG or a TIFF")
    metadata = Metadata(
        Exif.in_block(b"".join(block[1:] for block in header.payloads(*jpeg.EXIF))),
        b"".join(header.payloads(*jpeg.XMP)),
        b"".join(header.payloads(*jpeg.PHOTOSHOP)),
    )
    orientation = metadata.exif.orientation
    has_planes = jpeg_planes.can_decode(frame, has_many_scans=_has_many_scans(header, frame))
    decodings = tuple(
        Decoding(
            turned(_reduced(frame, reduction), orientation),
            _cost(header, frame, reduction, in_planes),
            partial(_decode, header, frame, reduction, orientation, in_planes),
            ((FastPath.SCALED_DECODE,) if reduction > 1 else ())
            + ((FastPath.TURBOJPEG,) if in_planes else ()),
        )
        for reduction in _reductions(frame)
        for in_planes in ([True, False] if has_planes else [False])
    )
    as_jpeg = partial(_own_picture, header, frame, orientation)
    gain_map = None
    if header.announces_gain_map or mpf.attached_starts(header):
        from photodrop.formats.gain_maps import in_jpeg

        gain_map = in_jpeg.find(header, metadata.exif)
    size = turned(frame.size, orientation)
    return PhotoHeader(Format.JPEG, size, metadata, decodings, as_jpeg, gain_map=gain_map)


def _reductions(frame: Frame) -> tuple[int, ...]:
    return (1,) if frame.lossless else (8, 4, 2, 1)


def _reduced(frame: Frame, reduction: int) -> Size:
    return ceil(frame.size[0] / reduction), ceil(frame.size[1] / reduction)


def _has_many_scans(header: Header, frame: Frame) -> bool:
    in_first_scan = int.from_bytes(header.segments[-1].payload(header.data)[:1])
    return frame.progressive or in_first_scan < len(frame.sampling)


def _needs_no_walk(header: Header, frame: Frame) -> bool:
    """As with most. Between scans, a segment could reach past what only looks like the end."""
    return header.data.endswith(END_MARKER) and not _has_many_scans(header, frame)


def _cost(header: Header, frame: Frame, reduction: int, in_planes: bool) -> int:
    width, height = _reduced(frame, reduction)
    copies = 1 if _needs_no_walk(header, frame) else 3
    depth = len(frame.sampling) if in_planes or len(frame.sampling) == 1 else 4
    cost = copies * len(header.data) + width * height * depth
    if _has_many_scans(header, frame):  # every coefficient is held until the last, at any scale
        cost += _coefficient_bytes(frame)
    return cost


def _coefficient_bytes(frame: Frame) -> int:
    return sum(128 * frame.units(bytes([each & 255])) for each in frame.sampling)


def _decode(
    header: Header, frame: Frame, reduction: int, orientation: int, in_planes: bool
) -> Pixels:
    if _needs_no_walk(header, frame):
        picture = header.bare() + memoryview(header.data)[header.segments[-1].end :]
    else:
        picture = _whole_picture(header, frame)
    size = _reduced(frame, reduction)
    area = 0, 0, frame.size[0] / reduction, frame.size[1] / reduction
    if in_planes:
        planes = jpeg_planes.decode(picture, header, frame, reduction)
        return Pixels(planes, orientation, header.icc, area=area)
    image = Image.new(_MODES[len(frame.sampling)], size, None)
    with decoder_errors(Format.JPEG):
        image.frombytes(picture, "jpeg", *_decoder_arguments(image, reduction))
    return Pixels(image, orientation, header.icc, area=area)


def _decoder_arguments(image: Image.Image, reduction: int) -> tuple[str, str, int, int]:
    # Adobe's programs store inks inverted, and so everyone does.
    return "CMYK;I" if image.mode == "CMYK" else image.mode, "", reduction, 0


def _whole_picture(header: Header, frame: Frame) -> bytes:
    """The bare picture with its end marker. If it has none, it must be all there."""
    scans, marked = jpeg.bare_scans(header)
    if not marked:
        # Zeros can be decoded for ever. Keep one: it may belong to the byte before it.
        scans = scans[: len(scans.rstrip(b"\0")) + 1].removesuffix(b"\xff")
        # Some phones lose the last block or two along with the marker, which on a large picture
        # nobody sees. No Huffman code is all ones, so the decoder cannot take this padding for
        # picture data.
        length = _READ_AHEAD + min(16, frame.size[0] * frame.size[1] >> 17)
        filler = (b"\0" if frame.arithmetic else b"\xff\0") * length
        if not _is_all_there(header.bare() + scans + filler, frame):
            raise CutPicture(_CUT)
    return b"".join([header.bare(), scans, END_MARKER])


def _is_all_there(picture: bytes, frame: Frame) -> bool:
    """Whether the decoder gets through the last scan without asking for more."""
    if not jpeg.has_every_scan(picture, frame):
        return False
    reduction = _reductions(frame)[0]
    image = Image.new(_MODES[len(frame.sampling)], _reduced(frame, reduction), None)
    decoder = Image._getdecoder(image.mode, "jpeg", _decoder_arguments(image, reduction))
    decoder.setimage(image.im, (0, 0, *image.size))
    try:
        used, error = decoder.decode(picture)
        if used < 0:
            if error:
                require_memory(_coefficient_bytes(frame))
            return error == 0
        # It waits. Between scans it skips any byte, looking for a marker; inside one it does not.
        return used == len(picture) and decoder.decode(b"\0")[0] == 1
    finally:
        decoder.cleanup()


def _own_picture(header: Header, frame: Frame, orientation: int) -> bytes | None:
    if orientation != 1 or frame.arithmetic or frame.lossless or len(frame.sampling) == 4:
        return None  # viewers would not show it as it is
    picture = _whole_picture(header, frame)
    # If it is whole even without its last bytes, they are something else, and may be private.
    shortened = picture[: -len(END_MARKER)].rstrip(b"\0\xff")[:-_READ_AHEAD].rstrip(b"\xff")
    return None if _is_all_there(shortened, frame) else picture
