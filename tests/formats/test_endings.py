import io
import random
import struct
from functools import cache

import pillow_heif
import pytest
from PIL import Image, ImageDraw

from photodrop.formats.boxes import boxes
from photodrop.formats.endings import Completeness, check_ending
from photodrop.formats.jpeg import SOS, segments

pillow_heif.register_heif_opener()

WHOLE, CUT = Completeness.WHOLE, Completeness.CUT
UNSURE, NO_END_MARKER = Completeness.UNSURE, Completeness.NO_END_MARKER
PAGE = 4096
CODINGS = {
    "jpeg": ("JPEG", {"quality": 90}),
    "optimised jpeg": ("JPEG", {"optimize": True}),
    "progressive jpeg": ("JPEG", {"progressive": True}),
    "jpeg with restarts": ("JPEG", {"restart_marker_blocks": 3, "optimize": True}),
    "png": ("PNG", {}),
    "stored png": ("PNG", {"compress_level": 0}),
    "heic": ("HEIF", {"quality": 60, "enc_params": {"preset": "ultrafast"}}),
    "avif": ("AVIF", {"speed": 10}),
    "lossy webp": ("WEBP", {}),
    "hasty lossy webp": ("WEBP", {"method": 0, "quality": 95}),
    "lossless webp": ("WEBP", {"lossless": True, "method": 1}),
    "hasty lossless webp": ("WEBP", {"lossless": True, "method": 0, "quality": 0}),
}


def noise(size=(64, 64), seed=0):
    return Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3))


def encode(picture, coding, **more):
    kind, options = CODINGS.get(coding, (coding, {}))
    picture.save(file := io.BytesIO(), kind, **options | more)
    return file.getvalue()


@cache
def noisy(coding, side=64):
    return encode(noise((side, side)), coding)


def animation(coding):
    frames = [noise((32, 32), seed) for seed in range(3)]
    return encode(frames[0], coding, save_all=True, append_images=frames[1:])


def decodes(data):
    try:
        Image.open(io.BytesIO(data)).load()
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError):
        return False
    return True


def verdict(data):
    return check_ending(data, decodes).verdict


def interruptions(data, points):
    """What a copy that stopped at each point leaves: a short file, or one that ends in zeros."""
    for point in points:
        yield data[:point]
        if any(data[point:]):
            yield data[:point].ljust(len(data), b"\0")


def verdicts_when_stopped(data, before=None, step=1):
    points = range((len(data) if before is None else before) - 1, -1, -step)
    return {verdict(each) for each in interruptions(data, points)}


def with_hole(data, start, length=PAGE):
    assert start + length < len(data)
    return data[:start] + bytes(length) + data[start + length :]


# Any format


@cache
def flat_pictures():
    size = (640, 480)
    black, half, band, stripes = (
        Image.new("RGB", size),
        noise(size),
        noise(size),
        Image.new("RGB", size),
    )
    half.paste(0, (0, 48, *size))
    band.paste("white", (0, 16, 640, 464))
    for x in range(0, 640, 16):
        ImageDraw.Draw(stripes).line((x, 0, x, 480), "white", 3)
    ramp = Image.linear_gradient("L").resize(size).convert("RGB")
    return [black, Image.new("RGB", size, "grey"), half, band, stripes, ramp, noise((1, 1))]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_finished_picture_is_whole_however_flat(coding):
    for picture in flat_pictures():
        assert verdict(encode(picture, coding)) is WHOLE


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("trailer", [b"", b"\n", bytes(3), bytes(70_000), b"vivo{}" * 9], ids=len)
def test_what_follows_a_finished_picture_is_ignored_and_nothing_is_decoded(coding, trailer):
    ending = check_ending(noisy(coding) + trailer, lambda _: pytest.fail("it was decoded"))
    assert ending.verdict is WHOLE


@pytest.mark.parametrize("coding", CODINGS)
def test_a_skipped_page_anywhere_is_cut(coding):
    data = noisy(coding, 200)
    starts = range(0, len(data) - PAGE - 16, PAGE)
    assert {verdict(with_hole(data, start)) for start in starts} == {CUT}


@pytest.mark.parametrize("coding", ["jpeg", "png", "heic", "avif", "lossy webp", "lossless webp"])
def test_a_hole_of_any_alignment_is_cut_where_the_coding_rules_it_out(coding):
    data = noisy(coding, 200)
    starts = range(1001, len(data) - 4000, len(data) // 9)
    assert {verdict(with_hole(data, start, 3000)) for start in starts} == {CUT}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP"])
def test_a_file_that_has_barely_begun_is_cut(kind):
    assert verdicts_when_stopped(noisy(kind), before=7) == {CUT}


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "BMP"])
def test_a_format_with_no_check_is_unsure(kind):
    assert verdict(noisy(kind)) is UNSURE


@pytest.mark.parametrize("data", [b"no", b"<html>Not found</html>", b"\0\0\0\x10ftypisom\0\0\0\1"])
def test_other_content_is_left_for_the_decoder_to_refuse(data):
    assert verdict(data) is UNSURE


def test_no_bytes_make_the_check_raise():
    rng = random.Random(1)
    seeds = [encode(noise((16, 16)), coding) for coding in CODINGS]
    seeds += [animation("avif"), animation("lossy webp"), tiled_heic(), tiled_heic("iloc")]
    seen = set()
    for _ in range(20_000):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            at = rng.choice([1, -1]) * rng.randrange(min(len(data), 700) + 1)
            patch = rng.choice([b"\0", b"\1", b"\xff", rng.randbytes(1)]) * rng.choice(
                [1, 1, 4, 300]
            )
            data[at : at + rng.choice([len(patch), len(patch), 0])] = patch
        ending = check_ending(bytes(data[: rng.choice([None, rng.randrange(len(data))])]))
        assert ending.reason
        seen.add(ending.verdict)
    assert seen == set(Completeness)


# JPEG


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def after_start(jpeg, extra):
    return jpeg[:2] + extra + jpeg[2:]


def scan_starts(jpeg):
    return [each.end for each in segments(jpeg) if each.marker == SOS]


@pytest.mark.parametrize("coding", [coding for coding in CODINGS if "jpeg" in coding])
def test_a_stopped_jpeg_is_cut_or_left_to_the_strict_decoder(coding):
    thumbnail = segment(0xE1, b"Exif\0\0" + encode(noise((8, 8)), "jpeg"))
    data = after_start(encode(noise((40, 24)), coding), thumbnail)
    assert verdict(data) is WHOLE
    assert verdict(data[:-2]) is verdict(data[:-2] + bytes(9000)) is NO_END_MARKER
    assert verdicts_when_stopped(data) == {CUT, NO_END_MARKER}
    assert verdicts_when_stopped(data, before=scan_starts(data)[-1] - 3) == {CUT}


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 1}, {"progressive": True}])
def test_a_missing_restart_marker_shows_a_cut(mode, options):
    data = encode(noise((75, 41)).convert(mode), "jpeg with restarts", **options)
    last = max(data.rfind(bytes([0xFF, code])) for code in range(0xD0, 0xD8))
    assert (verdict(data[:last]), verdict(data[: last + 2])) == (CUT, NO_END_MARKER)


def test_zeros_in_and_between_a_jpegs_segments_are_padding():
    padding = segment(0xE4, bytes(60_000)) + segment(0xE5, bytes(9000)) + bytes(5000) + b"abc"
    data = noisy("jpeg")
    assert verdict(data[:20] + padding + data[20:]) is WHOLE


def test_a_hole_that_wipes_out_a_jpegs_segment_is_cut():
    data = after_start(noisy("jpeg"), segment(0xE2, b"profile" * 800) * 2)
    assert verdict(with_hole(data, PAGE)) is CUT


def test_zeros_before_the_end_marker_are_padding_only_if_the_picture_is_all_there():
    data = noisy("jpeg")
    padded, blanked = (data[:end] + bytes(5000) + data[-2:] for end in (-2, -1000))
    assert (verdict(padded), verdict(blanked)) == (WHOLE, CUT)
    assert check_ending(padded).verdict is UNSURE


def test_a_large_flat_jpeg_is_whole_though_nearly_all_zeros():
    data = encode(Image.new("L", (4096, 3072)), "optimised jpeg")
    assert bytes(40_000) in data
    assert verdict(data) is WHOLE


def test_a_hole_that_swallows_a_progressive_scan_is_cut():
    data = noisy("progressive jpeg", 200)
    assert verdict(with_hole(data, scan_starts(data)[-1] - 300, 600)) is CUT


def test_only_the_first_picture_of_a_jpeg_counts():
    data = encode(noise(), "MPO", save_all=True, append_images=[noise(seed=1)])
    first_end = list(segments(data))[-1].end
    motion = data[:first_end] + box(b"ftyp", b"isom") + box(b"mdat", bytes(9000) + b"\xff\xda")
    assert verdict(data) is verdict(data[:-500]) is verdict(motion) is WHOLE
    assert WHOLE not in verdicts_when_stopped(data, before=first_end, step=7)


def test_a_panorama_with_a_trailer_in_place_of_its_end_marker_is_decoded():
    trailer = b"\0\0\x01\x0aImage_UTC_Data" + bytes(2000) + b"\xff\xda\0\x08junk__SEFT"
    assert verdict(noisy("jpeg")[:-2] + trailer) is NO_END_MARKER


def test_a_finished_jpeg_with_no_picture_is_left_to_fail():
    assert verdict(b"\xff\xd8" + segment(0xFE, b"nothing here") + b"\xff\xd9") is UNSURE


# PNG


def test_a_png_is_cut_until_its_last_chunk_of_picture_data_is_in():
    data = encode(noise((16, 16)), "png")
    assert verdicts_when_stopped(data, before=len(data) - 12) == {CUT}
    without_marker = interruptions(data, range(len(data) - 12, len(data) - 4))
    assert {verdict(each) for each in without_marker} == {NO_END_MARKER}
    assert check_ending(data[:200]).reason == "the PNG stops in the middle of its picture data"


def test_a_png_that_stops_between_chunks_is_left_to_the_strict_decoder():
    data = noisy("png", 200)
    first_chunk_end = 33 + 12 + int.from_bytes(data[33:37])
    assert data[first_chunk_end + 4 :].startswith(b"IDAT")
    assert verdict(data[:first_chunk_end]) is NO_END_MARKER


def test_a_finished_png_with_a_flipped_byte_is_left_to_the_decoder():
    data = noisy("png")
    assert verdict(data[:500] + bytes([data[500] ^ 1]) + data[501:]) is WHOLE
    assert verdict(data[:37] + b"1" + data[38:]) is UNSURE


# HEIF and AVIF


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def full_box(kind, version, layout, *values):
    return box(kind, struct.pack(f">B3x{layout}", version, *values))


def payload(data, *path):
    for kind in path:
        found = next(each for each in boxes(data) if each.kind == kind)
        data = data[found.start + 4 * (kind == b"meta") : found.end]
    return data


@cache
def tiled_heic(last=None, padding=b"", height=64, tile_length=0):
    """Two tiles. Given the `last` box of meta, meta follows mdat, as Android writes it."""
    source = encode(noise().resize((4, 4)).resize((64, 64)), "heic")
    tile = payload(source, b"mdat") + padding
    if tile_length:  # made up by a filler unit
        filler = b"\x4c\x01".ljust(tile_length - len(tile) - 5, b"\xff") + b"\x80"
        tile += len(filler).to_bytes(4) + filler
    grid = struct.pack(">4B2H", 0, 0, 0, 1, 128, height)
    properties = [
        box(b"hvcC", payload(source, b"meta", b"iprp", b"ipco", b"hvcC")),
        full_box(b"ispe", 0, "2I", 64, 64),
        full_box(b"ispe", 0, "2I", 128, height),
    ]
    uses = full_box(b"ipma", 0, "IH3BH3BH2B", 3, 1, 2, 0x81, 2, 2, 2, 0x81, 2, 3, 1, 3)
    kinds = enumerate([b"hvc1", b"hvc1", b"grid"], 1)
    entries = b"".join(full_box(b"infe", 2, "2H4sx", item, 0, kind) for item, kind in kinds)

    def meta(start):
        places = [(3, 1, 0, 1, 0, len(grid))]
        places += [(1 + n, 0, 0, 1, start + n * len(tile), len(tile)) for n in range(2)]
        index = {
            "hdlr": full_box(b"hdlr", 0, "4x4s13x", b"pict"),
            "pitm": full_box(b"pitm", 0, "H", 3),
            "iloc": full_box(b"iloc", 1, "2BH" + "4H2I" * 3, 0x44, 0, 3, *sum(places, ())),
            "iinf": box(b"iinf", bytes(5), b"\3", entries),
            "iprp": box(b"iprp", box(b"ipco", *properties), uses),
            "idat": box(b"idat", grid),
            "iref": box(b"iref", bytes(4), box(b"dimg", struct.pack(">4H", 3, 2, 1, 2))),
        }
        return box(b"meta", bytes(4), *map(index.get, sorted(index, key=lambda kind: kind == last)))

    ftyp, mdat = box(b"ftyp", b"heic\0\0\0\0mif1heic"), box(b"mdat", tile, tile)
    if last:
        return ftyp + mdat + meta(len(ftyp) + 8)
    return ftyp + meta(len(ftyp + meta(0)) + 8) + mdat


@pytest.mark.parametrize("last", [None, "pitm", "iloc", "iinf", "iprp", "idat", "iref"])
def test_a_heic_stopped_at_any_byte_is_cut_wherever_its_index_lies(last):
    data = tiled_heic(last)
    assert decodes(data)
    assert verdict(data) is verdict(data + bytes(5000)) is WHOLE
    assert verdicts_when_stopped(data) == {CUT}


def test_a_heic_whose_index_really_ends_in_a_zero_is_whole():
    for data in (tiled_heic("iloc", tile_length=1024), tiled_heic("idat", height=256)):
        assert data.endswith(b"\0")
        assert verdict(data) is WHOLE


def test_a_last_number_that_lacks_its_low_byte_is_cut():
    for data in (tiled_heic("iloc", tile_length=1030), tiled_heic("idat", height=260)):
        assert (verdict(data), verdict(data[:-1] + b"\0")) == (WHOLE, CUT)


def test_tiles_that_are_all_padded_with_zeros_are_whole():
    data = tiled_heic(padding=bytes(8))
    assert (verdict(data), verdict(data[:-40] + bytes(40))) == (WHOLE, CUT)


@pytest.mark.parametrize("last", [None, "iref"])
@pytest.mark.parametrize("kind", [b"free", b"mpvd", b"sefd"])
def test_a_box_after_a_heics_picture_need_not_be_finished(last, kind):
    data = tiled_heic(last) + box(kind, b"video" * 50, bytes(9000))
    assert verdict(data) is verdict(data[:-9100]) is WHOLE


def test_a_sector_missing_anywhere_in_a_heics_index_is_cut():
    data = tiled_heic(tile_length=1024)
    starts = range(data.index(b"meta") - 4, len(data) - 512)
    assert {verdict(with_hole(data, start, 512)) for start in starts} == {CUT}


@pytest.mark.parametrize("coding", ["heic", "avif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_single_picture_stopped_at_any_byte_is_cut(coding, mode):
    picture = noise((24, 24))
    picture.putalpha(picture.getchannel(0))
    data = encode(picture.convert(mode), coding)
    assert verdict(data) is WHOLE
    assert verdicts_when_stopped(data) == {CUT}


def test_an_animated_avif_stopped_at_any_byte_is_cut():
    data = animation("avif")
    assert verdict(data) is WHOLE
    assert verdicts_when_stopped(data) == {CUT}


def test_av1s_padding_units_may_be_zeros():
    data = noisy("avif")
    coded = payload(data, b"mdat")
    longer = coded + b"\x7a\x80\x08" + bytes(1024)
    index = data[: -len(coded) - 8].replace(len(coded).to_bytes(4), len(longer).to_bytes(4))
    assert decodes(index + box(b"mdat", longer))
    assert verdict(index + box(b"mdat", longer)) is WHOLE


def test_an_index_that_lists_the_same_bytes_endlessly_is_not_followed():
    data = noisy("avif")
    extents = struct.pack(">2I", 0, 400_000) * 60_000
    iloc = box(b"iloc", struct.pack(">4x2B4H", 0x44, 0, 1, 1, 0, 60_000), extents)
    meta = box(b"meta", bytes(4), payload(data, b"meta"), iloc)
    assert verdict(box(b"ftyp", b"avif\0\0\0\0") + meta + box(b"mdat", b"x")) is UNSURE


# WebP

LAST_PIXELS = 80  # bytes; a decoder may use up so few zeros just as it would the real ones


@pytest.mark.parametrize("coding", [coding for coding in CODINGS if "webp" in coding])
@pytest.mark.parametrize("make", [noisy, animation])
def test_a_stopped_webp_is_cut(coding, make):
    data = make(coding)
    assert verdict(data) is WHOLE
    assert {verdict(data[:point]) for point in range(len(data))} == {CUT}
    assert verdicts_when_stopped(data, before=len(data) - LAST_PIXELS, step=23) == {CUT}


@pytest.mark.parametrize("coding", ["hasty lossy webp", "hasty lossless webp"])
def test_a_webp_that_really_ends_in_zeros_is_told_from_one_that_stopped(coding):
    picture = noise((200, 150))
    picture.paste(0, (0, 75, 200, 150))
    data = encode(picture, coding)
    written = len(data.rstrip(b"\0"))
    assert len(data) - written > 64
    assert verdict(data) is WHOLE
    assert verdict(data[: written - 500].ljust(len(data), b"\0")) is CUT


def test_zeros_that_reach_a_webps_metadata_chunk_are_cut():
    data = encode(noise(), "lossy webp", xmp=b"<x:xmpmeta/>")
    assert verdict(data) is WHOLE
    assert verdicts_when_stopped(data, before=data.rindex(b"XMP ") + 4, step=5) == {CUT}


def test_without_a_decoder_a_webps_zeros_are_judged_by_their_length():
    assert check_ending(encode(Image.new("RGB", (640, 480)), "lossy webp")).verdict is WHOLE
    for coding in ("lossy webp", "lossless webp"):
        assert check_ending(noisy(coding)[:-100] + bytes(100)).verdict is CUT
