"""Opens a video, and settles how it is to be shown before any pixel moves."""

import errno
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, BinaryIO, NoReturn, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from photodrop.formats.sniff import VideoFormat
from photodrop.render import threads
from photodrop.render.errors import BadPicture, CutPicture, NoDecoder, SoundOnly, TooLarge
from photodrop.render.photo import turned
from photodrop.render.plan import Size

# Naming the demuxer keeps FFmpeg from choosing one that follows a playlist.
_DEMUXERS = {
    VideoFormat.MOV: "mov",
    VideoFormat.MP4: "mov",
    VideoFormat.AVI: "avi",
    VideoFormat.MKV: "matroska",
    VideoFormat.MTS: "mpegts",
    VideoFormat.MPG: "mpeg",
    VideoFormat.WMV: "asf",
}
# EXIF's orientation, by the signs of the four numbers of a display matrix that turn and mirror.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_STILL_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails
_MOST_PIXELS = 16384 * 8192  # four times those of 8K
_FIRST_FRAME_PACKETS = 600  # a stream that starts between keyframes shows nothing until the next
_NEVER_END_IN_ZEROS = {"h264", "hevc", "aac"}
_LAST_SAMPLES, _FEW_ZEROS = 64, 32

Packet: TypeAlias = "av.Packet[Any]"  # the class takes no argument at run time


@dataclass
class Clip:
    container: InputContainer
    format: VideoFormat
    picture: av.VideoStream
    sound: av.AudioStream | None
    stream_head: bytes = b""  # the start of the picture's first packet, once `first_frame` has run

    @property
    def seconds(self) -> float:
        """0 for a recording that does not say, as a browser's does not."""
        return max(0, self.container.duration or 0) / av.time_base

    @property
    def has_frame_times(self) -> bool:
        """An AVI has only the times of decoding, and FFmpeg's guess of the others is unsafe."""
        return self.format is not VideoFormat.AVI

    @property
    def pixel_aspect(self) -> Fraction:
        aspect = self.picture.sample_aspect_ratio
        return Fraction(aspect) if aspect and Fraction(1, 4) <= aspect <= 4 else Fraction(1)

    def shown_size(self, frame: av.VideoFrame) -> Size:
        """Upright, and with square pixels."""
        size = max(1, round(frame.width * self.pixel_aspect)), frame.height
        return turned(size, orientation_of(frame))

    def first_frame(self) -> av.VideoFrame:
        packets = self.container.demux(self.picture)
        for _, packet in zip(range(_FIRST_FRAME_PACKETS), packets, strict=False):
            self.stream_head = self.stream_head or bytes(memoryview(packet)[:4096])
            for frame in decoded(packet):
                return frame  # type: ignore[no-any-return]
        raise BadPicture(f"the {self.format} file is damaged: no frame of it can be decoded")

    def require_written(self, zeros_start: int) -> None:
        """Raise `CutPicture` if the index puts a sample among the zeros that the file ends in."""
        for stream in filter(None, (self.picture, self.sound)):
            codec, entries = stream.codec_context.name, stream.index_entries
            if codec.startswith(("pcm_", "adpcm_", "rawvideo")):  # silence and black are zeros
                continue
            for entry in entries[max(0, len(entries) - _LAST_SAMPLES) :]:
                zeros = min(entry.size, entry.pos + entry.size - zeros_start)
                is_empty = entry.size > 0 and zeros == entry.size
                if is_empty or (codec in _NEVER_END_IN_ZEROS and zeros >= _FEW_ZEROS):
                    raise CutPicture("the end of the video has not been written yet")


@contextmanager
def open_clip(file: BinaryIO, found: VideoFormat) -> Iterator[Clip]:
    """FFmpeg's errors inside the block become `BadPicture`."""
    file.seek(0)
    limit = {"max_pixels": str(_MOST_PIXELS)}
    try:
        with av.open(
            file,
            "r",
            format=_DEMUXERS[found],
            options=limit,
            metadata_errors="replace",
            buffer_size=1 << 18,
            io_open=_refuse_other_files,
        ) as container:
            picture = _picture_of(container, found)
            if picture.width * picture.height > _MOST_PIXELS:
                size = f"{picture.width} x {picture.height}"
                raise TooLarge(f"the video is {size}, and the limit is 16384 x 8192 pixels")
            picture.codec_context.options = limit
            picture.codec_context.thread_count = threads.allowed()
            picture.codec_context.thread_type = "SLICE"
            yield Clip(container, found, picture, _sound_of(container))
    except (av.FFmpegError, OSError) as error:
        # The file itself refuses only a position that makes no sense, unless its disk is at fault.
        is_damage = isinstance(error, av.FFmpegError) or error.errno == errno.EINVAL
        if isinstance(error, MemoryError) or not is_damage:
            raise
        message = f"the {found} file is damaged, or of a kind that cannot be read"
        raise BadPicture(f"{message} ({error.strerror})") from error


def decoded(packet: Packet) -> list[Any]:
    """A damaged packet gives no frames, as in a player, and the rest go on."""
    try:
        return packet.decode()
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        return []


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    with suppress(KeyError, struct.error):
        return struct.unpack_from("9i", bytes(frame.side_data["DISPLAYMATRIX"]))
    return None


def orientation_of(frame: av.VideoFrame) -> int:
    if not (matrix := display_matrix(frame)):
        return 1
    a, b, _, c, d, *_ = matrix
    largest = max(map(abs, (a, b, c, d))) or 1
    signs = round(a / largest), round(b / largest), round(c / largest), round(d / largest)
    return _ORIENTATIONS.get(signs, 1)


def _refuse_other_files(*_: object) -> NoReturn:
    raise BadPicture("the video refers to another file, which photodrop does not open")


def _picture_of(container: InputContainer, found: VideoFormat) -> av.VideoStream:
    moving = [each for each in container.streams.video if not each.disposition & _STILL_PICTURES]
    if not moving and container.streams.audio:
        raise SoundOnly("it has sound, and no picture")
    if not moving:
        raise BadPicture(f"the {found} file is damaged: it has neither picture nor sound")
    if not (usable := [each for each in moving if each.codec_context]):
        raise NoDecoder("FFmpeg has no decoder for its picture")
    return max(usable, key=lambda each: (_is_default(each), each.width * each.height))


def _sound_of(container: InputContainer) -> av.AudioStream | None:
    """An iPhone records spatial sound that FFmpeg cannot decode, beside an ordinary track."""
    decodable = (each for each in container.streams.audio if each.codec_context)
    return max((each for each in decodable if each.channels), key=_is_default, default=None)


def _is_default(stream: av.VideoStream | av.AudioStream) -> bool:
    return bool(stream.disposition & Disposition.default)
