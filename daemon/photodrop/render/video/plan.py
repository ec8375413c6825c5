"""What to make of a video. Standard library only: the supervisor holds plans too."""

import hashlib
from dataclasses import dataclass

from photodrop.render.plan import Size

# Raise this when a change to the encoder should redo every playable copy.
_ENCODER_VERSION = 1


@dataclass(frozen=True)
class CopySpec:
    """A rendition that is a playable copy."""

    name: str
    box: Size
    quality: int = 85
    keeps_time: bool = True

    format = "mp4"
    extensions = (".mp4",)

    @property
    def rate_factor(self) -> int:
        """x264's CRF. The default quality gives x264's own default, 23, and 100 gives 18."""
        return round(51 - self.quality * 0.33)

    @property
    def recipe(self) -> str:
        settings = f"mp4 {_ENCODER_VERSION} {self.box} {self.rate_factor} {self.keeps_time}"
        return hashlib.sha256(settings.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class VideoPlan:
    copies: tuple[CopySpec, ...] = ()
    max_bytes: int = 10**12
    max_hours: float = 24
