"""The checks that a photo's job and a video's both begin with."""

from typing import BinaryIO

from photodrop.jobs.request import JobRequest
from photodrop.render.errors import TooLarge
from photodrop.watch.reader import OpenPhoto, StillBeingWritten, signature_of


def open_unchanged(request: JobRequest, file: BinaryIO) -> OpenPhoto:
    """Raises `StillBeingWritten` if it is no longer as the supervisor saw it."""
    opened = OpenPhoto(file, leased=request.is_leased)
    if signature_of(opened.stat) != request.signature:
        raise StillBeingWritten("it changed while it was being read")
    return opened


def refuse_if_larger(file: OpenPhoto, limit: int, setting: str) -> None:
    if len(file) > limit:
        raise TooLarge(
            f"the file has {len(file):,} bytes, past the limit of {limit:,}; raise the setting "
            f"{setting} to at least {len(file) // 10**6 + 1}MB"
        )
