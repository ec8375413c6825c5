"""What a decoder tells the pipeline: first what the header says, and only on request the pixels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from PIL import Image

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format, VideoFormat
from photodrop.render import complaints
from photodrop.render.errors import BadPicture, CutPicture, TooLarge
from photodrop.render.fast_paths import FastPath
from photodrop.render.plan import Size
from photodrop.render.planar import Planar

if TYPE_CHECKING:
    from photodrop.formats.gain_maps.gain import StoredMap

Area = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Packed:
    """A decoder's own buffer. Pillow takes it a band at a time, so it is never held twice."""

    mode: str
    size: Size
    data: memoryview
    stride: int

    def __post_init__(self) -> None:
        try:
            self.crop((0, self.size[1] - 1, *self.size))
        except ValueError as error:
            raise BadPicture(
                "the file is damaged: its pixels are not as its header says"
            ) from error

    def as_grey(self) -> Image.Image | None:
        """With no copy: grey as it is, and plain RGB as a grey picture three times as wide."""
        (width, height), layout = self.size, ("raw", "L", self.stride, 1)
        if self.mode not in ("L", "RGB") or len(self.data) < self.stride * height:
            return None
        return Image.frombuffer("L", (len(self.mode) * width, height), self.data, *layout)  # type: ignore[arg-type]

    def crop(self, box: tuple[int, int, int, int]) -> Image.Image:
        left, top, right, bottom = box
        rows, size = self.data[top * self.stride :], (self.size[0], bottom - top)
        band = Image.frombytes(self.mode, size, rows, "raw", self.mode, self.stride)
        return band if right - left == size[0] else band.crop((left, 0, right, size[1]))


@dataclass(frozen=True)
class Pixels:
    image: Image.Image | Packed | Planar
    orientation: int = 1  # the turn still to be made, as EXIF numbers them
    icc: bytes = b""
    cicp: tuple[int, int] | None = None  # H.273 codes of the primaries and the transfer function
    area: Area | None = None  # the part that is the photo, if not all
    levels: tuple[float, float] = (0, 65535)  # black and white, for grey of more than 8 bits
    metadata: Metadata | None = None  # where only decoding reveals it
    # A change of tones, which is left until the picture has been shrunk and so costs less.
    retouch: Callable[[Image.Image], Image.Image] | None = None


@dataclass(frozen=True, eq=False)
class Decoding:
    """One way to get the pixels."""

    size: Size  # of the largest picture that it serves for, upright
    cost: int  # the most memory that `run` takes, its result included
    run: Callable[[], Pixels]
    fast_paths: tuple[FastPath, ...] = ()  # that it takes


@dataclass(frozen=True)
class PhotoHeader:
    format: Format | VideoFormat
    size: Size  # upright
    metadata: Metadata
    decodings: tuple[Decoding, ...]  # the cheapest first; the last is of full size, and ordinary
    # Gives the file's own picture data, bare of metadata, if it can serve as a JPEG rendition.
    as_jpeg: Callable[[], bytes | None] = lambda: None
    # The turn from the stored picture to the upright one, where something else overrules EXIF's.
    orientation: int | None = None
    gain_map: "StoredMap | None" = None

    def without(self, paths: frozenset[FastPath]) -> "PhotoHeader":
        usable = (each for each in self.decodings if paths.isdisjoint(each.fast_paths))
        return replace(self, decodings=tuple(usable))


def turned(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation >= 5 else size


@contextmanager
def decoder_errors(kind: Format, is_cut: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Put a library's complaint about a file, of whatever type, into our terms."""
    try:
        with complaints.dropped(kind):
            yield
    except (BadPicture, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise TooLarge(f"the {kind} file is past this program's limit: {error}") from error
    except Exception as error:
        if is_cut() or "truncated" in str(error).lower():
            raise CutPicture(f"the {kind} file ends before its picture does") from error
        # LibRaw complains in bytes, and libjxl goes on to give advice on building it.
        said = error.args[0] if error.args else ""
        said = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
        detail = " ".join(said.split())
        message = f"the {kind} file is damaged, or of a kind that cannot be read"
        raise BadPicture(f"{message} ({detail.partition('. ')[0]})") from error
