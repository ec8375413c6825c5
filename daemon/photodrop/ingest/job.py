"""A worker's job: read a photo, then render it. It writes nothing and never waits.

The supervisor imports this module to name these functions, so Pillow is imported inside them.
"""

import gc
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from blake3 import blake3

from photodrop.formats.endings import Completeness, check_ending
from photodrop.formats.sniff import HEAD_BYTES, has_photo_extension, sniff
from photodrop.ingest.orders import STAGES, Finding, Order, Outcome
from photodrop.pool.progress import report_progress
from photodrop.pool.resources import yield_to_others
from photodrop.render import threads
from photodrop.render.errors import BadPicture, CutPicture, NeedsMemory, OutOfMemory, TooLarge
from photodrop.render.plan import RenditionSpec
from photodrop.watch.reader import NotAFile, OpenPhoto, StillBeingWritten, open_photo
from photodrop.watch.signature import Signature, signature_of


def prepare_worker(keep_bytes: int) -> None:
    gc.disable()  # as in the supervisor
    from photodrop.render.pipeline import prepare_process

    yield_to_others()
    _unblock_standard_error()
    prepare_process(keep_bytes=keep_bytes)
    gc.freeze()
    gc.enable()


def _unblock_standard_error() -> None:
    """libtiff and others complain there by themselves, and would wait for ever on a full pipe."""
    if not os.path.isfile("/proc/self/fd/2"):
        try:  # opened anew, as the flag would otherwise hold for all who share the pipe
            own = os.open("/proc/self/fd/2", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:  # a socket, such as the journal's, or another user's pipe
            own = os.open(os.devnull, os.O_WRONLY)
        os.dup2(own, 2)


def self_test(name: str, *arguments: object) -> object:
    from photodrop.render import selftest

    return getattr(selftest, name)(*arguments)


def run_job(order: Order) -> Outcome:
    threads.limit = order.threads
    outcome, data = read(order, _decodes)
    return outcome if data is None else unless_vanished(order, render(order, outcome, data))


def unless_vanished(order: Order, outcome: Outcome) -> Outcome:
    """The news of a deletion can take longer than the rest of a job."""
    try:
        os.lstat(os.path.join(order.root, order.path))
    except FileNotFoundError:
        return Outcome(Finding.VANISHED)
    except OSError:
        pass
    return outcome


def read(order: Order, decodes: Callable[[Order, bytes], bool]) -> tuple[Outcome, bytes | None]:
    """What the file is, with its bytes if they are to be rendered."""
    started = time.perf_counter()
    try:
        with open_photo(order.root, order.path, trust_lease=order.trust_lease) as photo:
            if refusal := _judge_unread(order, photo):
                return refusal, None
            data = photo.read()
    except StillBeingWritten as error:
        return Outcome(Finding.WRITING, reason=str(error)), None
    except (FileNotFoundError, NotAFile):
        return Outcome(Finding.VANISHED), None
    except OSError as error:
        return Outcome(Finding.UNREADABLE, reason=f"it cannot be read: {error.strerror}"), None
    except MemoryError as error:
        return _refusal(error, None), None

    signature = signature_of(photo.stat)
    whole = Outcome(Finding.WHOLE, signature, digest=blake3(data).digest())
    if whole.digest == order.known_digest:
        return _timed(whole, started), data if order.stale else None
    if order.hash_only:
        return whole, None
    try:
        ending = check_ending(data, partial(decodes, order))
    except (NeedsMemory, TooLarge, MemoryError) as error:
        return _refusal(error, signature), None
    if ending.verdict is Completeness.CUT:
        return Outcome(Finding.CUT, signature, ending.reason), None
    if signature != order.quiet_as and (ending.verdict is Completeness.UNSURE or not photo.leased):
        return Outcome(Finding.UNPROVEN, signature), None
    return _timed(whole, started), data


def _timed(whole: Outcome, started: float) -> Outcome:
    return replace(whole, read_seconds=time.perf_counter() - started)


def render(order: Order, whole: Outcome, data: bytes) -> Outcome:
    from photodrop.render import pipeline

    only = order.stale if whole.digest == order.known_digest else None
    try:
        rendered = pipeline.render(
            data,
            order.plan,
            only=only,
            granted_bytes=order.granted_bytes,
            on_stage=lambda stage: report_progress(STAGES.index(stage), len(STAGES)),
        )
    except (NeedsMemory, BadPicture, MemoryError) as error:
        return _refusal(error, whole.signature)
    return replace(whole, rendered=rendered)


def _refusal(error: NeedsMemory | BadPicture | MemoryError, signature: Signature | None) -> Outcome:
    if isinstance(error, NeedsMemory):
        return Outcome(Finding.COSTLY, signature, cost=error.cost)
    if isinstance(error, MemoryError):
        return Outcome(Finding.BAD, signature, str(OutOfMemory()))
    finding = Finding.CUT if isinstance(error, CutPicture) else Finding.BAD
    return Outcome(finding, signature, str(error))


def _decodes(order: Order, data: bytes) -> bool:
    """For the rare zeros that only a decoder can judge. The job's limits hold here too."""
    from photodrop.render import pipeline

    plan = replace(order.plan, renditions=(RenditionSpec("trial", (8, 8)),))
    try:
        pipeline.render(data, plan, granted_bytes=order.granted_bytes)
    except TooLarge:
        raise
    except BadPicture:
        return False
    return True


def _judge_unread(order: Order, photo: OpenPhoto) -> Outcome | None:
    """Settle what the first bytes and the size can, so that a video is never read."""
    signature, size = signature_of(photo.stat), photo.stat.st_size
    head = photo.head(HEAD_BYTES)
    if sniff(head) is None:
        if not has_photo_extension(order.path):
            return Outcome(Finding.NOT_A_PHOTO, signature)
        if (ending := check_ending(head)).verdict is Completeness.CUT:
            return Outcome(Finding.CUT, signature, ending.reason)
        reason = "it is named like a photo, but its content is in no known picture format"
        return Outcome(Finding.BAD, signature, reason)
    if size > order.max_file_size:
        reason = (
            f"the file has {size:,} bytes, past the limit of {order.max_file_size:,} "
            "(the setting limits.max_file_size)"
        )
        return Outcome(Finding.BAD, signature, reason)
    if size > order.granted_bytes:
        return Outcome(Finding.COSTLY, signature, cost=size + order.granted_bytes)
    if not (photo.leased or signature == order.quiet_as or order.known_digest or order.hash_only):
        return Outcome(Finding.UNPROVEN, signature)  # reading it now could settle nothing
    return None
