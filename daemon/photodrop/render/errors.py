"""Why a photo could not be rendered. Standard library only, and all of it picklable."""


class BadPicture(Exception):
    """The fault lies in the file: trying again with the same bytes and settings will not help."""


class NotAPicture(BadPicture):
    """No enabled decoder recognises the file."""


class CutPicture(BadPicture):
    """The picture data ends early, as it does in an unfinished copy."""

    def __init__(self, message: str = "the picture data ends early") -> None:
        super().__init__(message)


class TooLarge(BadPicture):
    """The header declares more pixels than the plan allows."""


class SoundOnly(BadPicture):
    """The file is named like a video, and has no picture."""


class NoDecoder(BadPicture):
    """The video may well be sound, but FFmpeg cannot show it."""


class NoRoomForCopy(Exception):
    """The output does not take the whole of a playable copy."""


class MissingExtra(BadPicture):
    """The file's decoder is an optional part of photodrop that is not installed."""

    def __init__(self, extra: str, kind: str = "this kind of") -> None:
        super().__init__(extra, kind)
        self.extra = extra
        self.kind = kind

    def __str__(self) -> str:
        from photodrop.installation import how_to_add  # which a worker is otherwise spared

        return (
            f"{self.kind} photo needs an optional part of photodrop, the '{self.extra}' extra; "
            f"to install it, {how_to_add(self.extra)}"
        )


class OutOfMemory(MemoryError):
    """The process was refused memory. That says nothing about the file."""

    def __str__(self) -> str:
        return "memory ran out while it was being read or rendered"


class Declined(Exception):
    """The fast path that this names has met something that it leaves to the ordinary one."""


class NeedsMemory(Exception):
    """Nothing was decoded, as the job may need `cost` bytes and was granted fewer."""

    def __init__(self, cost: int) -> None:
        super().__init__(cost)
        self.cost = cost

    def __str__(self) -> str:
        return f"rendering this photo needs up to {self.cost / 1e6:.0f} MB of memory"
