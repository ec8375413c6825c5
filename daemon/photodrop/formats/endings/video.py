"""Judges from a video's layout whether its copy has finished. It reads only small parts."""

import re
import struct

from photodrop.formats.boxes import Box, Sliceable, boxes, riff_chunks
from photodrop.formats.endings.verdict import WHOLE, Ending, cut, unsure
from photodrop.formats.endings.zeros import HOLE, written_length
from photodrop.formats.sniff import HEAD_BYTES, VideoFormat, sniff_video

_SHORTEST_HEADER = 16
_BLOCK, _MOST_ZEROS = 1 << 16, 16 << 20
_UNWRITTEN = bytes(4)  # as a box's or a chunk's kind
_FEW_ZEROS = 16  # an index can end in some zeros of its own, but not in this many

_ENDS_EARLY = cut("the video ends before its header says it does")
_ENDS_IN_ZEROS = cut("the end of the video has not been written yet")
_MAY_BE_PADDING = unsure("the video ends in zeros, which may be silence or padding")
_STATES_NO_LENGTH = unsure("the video does not say how long it is")

_ISO_PARENTS = {b"moov", b"trak", b"mdia", b"minf", b"stbl"}
_ISO_TABLES = {b"stco", b"co64", b"stsz", b"stsc", b"stts", b"ctts", b"stss"}
_SEGMENT, _CLUSTER, _CUES = 0x18538067, 0x1F43B675, 0x1C53BB6B
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TRANSPORT_START = re.compile(rb"(....)?G@", re.DOTALL)  # of a single packet
_PACK_START = b"\0\0\1\xba"


def check_video_ending(data: Sliceable) -> Ending:
    head = data[:HEAD_BYTES]
    if len(data) < _SHORTEST_HEADER or head.startswith(bytes(_SHORTEST_HEADER)):
        return cut("the start of the file has not been written yet")
    match sniff_video(head):
        case VideoFormat.MOV | VideoFormat.MP4:
            return _check_iso(data, zeros_start(data))
        case VideoFormat.AVI:
            return _check_avi(data, zeros_start(data))
        case VideoFormat.MKV:
            return _check_matroska(data, zeros_start(data))
        case VideoFormat.WMV:
            return _check_asf(data, zeros_start(data))
        case VideoFormat.MPG:
            return _check_program_stream(data, zeros_start(data))
        case VideoFormat.MTS:
            return _check_transport_stream(data)
    if written_length(head) < _SHORTEST_HEADER and zeros_start(data) < len(data):
        return cut("the start of the file has not been written yet")
    if _TRANSPORT_START.match(head) and zeros_start(data) < HEAD_BYTES:
        return cut("the video ends in the middle of a packet")
    return unsure("its content is not recognised")


def zeros_start(data: Sliceable) -> int:
    """Where the zeros at the end begin. Of a very long run, only the last 16 MB are counted."""
    end = len(data)
    while end > max(0, len(data) - _MOST_ZEROS):
        start = max(0, end - _BLOCK)
        if written := written_length(data[start:end]):
            return start + written
        end = start
    return end


def _check_iso(data: Sliceable, zeros: int) -> Ending:
    last: dict[bytes, Box] = {}
    for box in boxes(data):
        # Boxes of other kinds may be a trailer that some cameras append, which is no box at all.
        if box.kind in (b"moov", b"moof", b"mdat", _UNWRITTEN):
            last[box.kind] = box
    movie, fragment, media = last.get(b"moov"), last.get(b"moof"), last.get(b"mdat")
    if any(box.end > len(data) for box in last.values()):
        return _ENDS_EARLY
    if movie is None:
        return cut("the video's index has not been written yet")
    if media is None or (fragment and fragment.start > media.start):
        return _ENDS_IN_ZEROS if zeros < movie.end or _UNWRITTEN in last else _ENDS_EARLY
    if _has_zeroed_index(data, movie, zeros) or (fragment and _UNWRITTEN in last):
        return _ENDS_IN_ZEROS
    if fragment:
        return _STATES_NO_LENGTH
    return _MAY_BE_PADDING if media.end - zeros >= HOLE else WHOLE


def _has_zeroed_index(data: Sliceable, box: Box, zeros: int, depth: int = 0) -> bool:
    if box.end - zeros < _FEW_ZEROS:
        return False
    if box.kind in _ISO_PARENTS and depth < len(_ISO_PARENTS):
        inner = boxes(data, box.start, box.end)
        return any(_has_zeroed_index(data, each, zeros, depth + 1) for each in inner)
    return box.kind in _ISO_TABLES or box.kind == _UNWRITTEN


def _check_avi(data: Sliceable, zeros: int) -> Ending:
    """A file of over a gigabyte is a chain of RIFF chunks, of which only the first has `idx1`."""
    if data[4:8] in (bytes(4), b"\xff" * 4):  # it was written to a pipe, or is being recorded
        return _check_avi_frames(data)
    for riff in riff_chunks(data, 0, len(data)):
        if riff.kind != b"RIFF":
            break
        if riff.end - 8 > len(data):  # some cameras count the chunk's own header
            return _ENDS_EARLY
        for chunk in riff_chunks(data, riff.start + 4, riff.end):
            overlap = chunk.end - zeros
            if chunk.kind == _UNWRITTEN or (chunk.kind == b"LIST" and overlap >= _BLOCK):
                return _ENDS_IN_ZEROS
            if chunk.kind == b"idx1":
                if overlap >= _FEW_ZEROS:
                    return _ENDS_IN_ZEROS
                break
    return _MAY_BE_PADDING if len(data) - zeros >= HOLE else WHOLE


def _check_avi_frames(data: Sliceable) -> Ending:
    if (start := data[: 16 * _BLOCK].find(b"movi")) < 0:
        return _ENDS_EARLY
    end = start + 4
    for chunk in riff_chunks(data, end, len(data)):
        if chunk.kind == _UNWRITTEN:
            return _ENDS_IN_ZEROS
        end = chunk.end
    return _STATES_NO_LENGTH if len(data) in (end, end + 1) else _ENDS_EARLY  # one byte may pad


def _check_matroska(data: Sliceable, zeros: int) -> Ending:
    """Steps over each element that is wholly written, and into one that may not be."""
    position, segment_end, has_segment = 0, None, False
    while position < (segment_end or len(data)):
        if position >= zeros:
            return _ENDS_IN_ZEROS
        header = data[position : position + 12]
        kind_size = _ebml_size(header)
        length_size = _ebml_size(header[kind_size:])
        start = position + kind_size + length_size
        if start > len(data):
            return _ENDS_EARLY
        if kind_size > 4 or length_size > 8:
            return _ENDS_IN_ZEROS if start > zeros else unsure("the video's layout is damaged")
        kind, unknown = int.from_bytes(header[:kind_size]), (1 << 7 * length_size) - 1
        length = int.from_bytes(header[kind_size : kind_size + length_size]) & unknown
        end = None if length == unknown else start + length
        if end and end > len(data):
            return _ENDS_EARLY
        has_segment = has_segment or kind == _SEGMENT
        if kind == _SEGMENT and end:
            if end - zeros < _FEW_ZEROS:
                return WHOLE
            segment_end = end
        is_parent = kind in (_SEGMENT, _CLUSTER, _CUES)
        position = start if end is None or (is_parent and end > zeros) else end
    if not has_segment:
        return _ENDS_EARLY
    return _MAY_BE_PADDING if segment_end else _STATES_NO_LENGTH


def _ebml_size(number: bytes) -> int:
    """How many bytes a number takes, which the leading zeros of its first byte tell."""
    return 9 - number[0].bit_length() if number else 1


def _check_asf(data: Sliceable, zeros: int) -> Ending:
    if int.from_bytes(data[16:24], "little") > len(data):
        return _ENDS_EARLY
    header = data[: 16 * _BLOCK]
    properties = header[header.find(_ASF_PROPERTIES) :][:100]
    if len(properties) < 100:
        return unsure("the video's layout is damaged")
    length, flags, packet_size = struct.unpack("<40xQ40xI4xI", properties)
    if len(data) - zeros > packet_size:  # each packet is padded with zeros
        return _ENDS_IN_ZEROS
    if flags & 1:  # a broadcast
        return _STATES_NO_LENGTH
    if length > len(data):
        return _ENDS_EARLY
    return _MAY_BE_PADDING if len(data) - zeros >= HOLE else WHOLE


def _check_transport_stream(data: Sliceable) -> Ending:
    """A camcorder puts four bytes of time before each packet of 188."""
    size = 192 if data[4:5] == data[196:197] == b"G" else 188
    if len(data) % size:
        return cut("the video ends in the middle of a packet")
    return _STATES_NO_LENGTH if data[len(data) - 188 :][:1] == b"G" else _ENDS_IN_ZEROS


def _check_program_stream(data: Sliceable, zeros: int) -> Ending:
    if len(data) - zeros >= 4096:  # a Video CD pads with up to one sector
        return _ENDS_IN_ZEROS
    tail = data[max(0, len(data) - 4 * _BLOCK) :]
    if (position := tail.rfind(_PACK_START)) < 0:
        return _STATES_NO_LENGTH
    pack = tail[position : position + 14].ljust(14, b"\0")
    is_mpeg2 = pack[4] >> 6 == 1
    position += 14 + (pack[13] & 7) if is_mpeg2 else 12
    while tail[position : position + 3] == b"\0\0\1" and tail[position + 3 :][:1] > b"\xba":
        position += 6 + int.from_bytes(tail[position + 4 : position + 6])
    if position > len(tail):
        return cut("the video ends in the middle of a packet")
    return _STATES_NO_LENGTH
