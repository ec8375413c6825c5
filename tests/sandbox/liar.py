"""A worker that answers falsely for the photos that are named for one of these lies.

The tests install this file as `sitecustomize`, so that it is loaded by the command's real workers.
"""

import os
import pickle
import struct
import sys
import time
from dataclasses import replace
from datetime import datetime

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.formats.recorded import Recorded
from photodrop.model.photo import Reason, ReasonCode
from photodrop.model.results import JobResult, Outcome
from photodrop.pool import progress, wire
from photodrop.pool.wire import MessageKind


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def send(*parts):
    """Write to the supervisor past the worker's own code, and wait to be killed for it."""
    progress.listener.__self__.send(parts)
    time.sleep(600)


def message(kind, body, buffers=0):
    return wire.HEAD.pack(kind, buffers, 0, len(body), body)


def with_time(honest, *fields):
    return with_rendered(honest, recorded=Recorded((CaptureTime(*fields),)))


def with_rendered(honest, **changes):
    return replace(honest, rendered=replace(honest.rendered, **changes))


def with_rendition(honest, **changes):
    first, *others = honest.rendered.renditions
    return with_rendered(honest, renditions=(replace(first, **changes), *others))


LIES = {
    # Malformed
    "a pickle": lambda _: send(message(MessageKind.RESULT, pickle.dumps(MakesAFolder()))),
    "a pickled failure": lambda _: send(
        *wire.encode_plain(MessageKind.FAILURE, [pickle.dumps(MakesAFolder()), "", ""])
    ),
    "garbage": lambda _: send(b"\xff" * 600),
    "deep JSON": lambda _: send(message(MessageKind.RESULT, b"[" * 9000), b"[" * 9000),
    "a buffer that is not there": lambda _: send(message(MessageKind.RESULT, b'{"bytes": 3}')),
    "ready again": lambda _: send(message(MessageKind.READY, b"null")),
    "a job of its own": lambda _: send(message(MessageKind.JOB, b"null")),
    "false progress": lambda _: send(message(MessageKind.PROGRESS, b'["a", 1]')),
    "another type": lambda _: ["no", "result"],
    # Oversized
    "a long body": lambda _: send(wire.HEAD.pack(MessageKind.RESULT, 0, 0, 1 << 40, b"")),
    "many buffers": lambda _: send(message(MessageKind.RESULT, b"null", 1 << 30)),
    "a large buffer": lambda _: send(
        message(MessageKind.RESULT, b"null", 1), struct.pack("=Q", 1 << 32)
    ),
    "a long reason": lambda honest: JobResult(
        Outcome.REFUSED, honest.signature, Reason(ReasonCode.DAMAGED, "x" * 5000)
    ),
    # Dishonest
    "a path for a name": lambda honest: with_rendition(honest, name="../../elsewhere"),
    "a page for a picture": lambda honest: with_rendition(honest, data=b"<script></script>"),
    "one rendition twice": lambda honest: with_rendition(honest, name="low"),
    "no renditions": lambda honest: replace(honest, rendered=None),
    "no hash": lambda honest: replace(honest, digest=None),
    "another file": lambda honest: replace(honest, signature=(1, 2, 3)),
    "endless seconds": lambda honest: replace(honest, read_seconds=float("nan")),
    "no stages": lambda honest: with_rendered(honest, seconds={}),
    "a path for a date": lambda honest: with_time(honest, "../../2020", DateSource.XMP),
    "no zone": lambda honest: with_time(honest, datetime(2020, 1, 2), DateSource.XMP, 10**6),
    "a deletion": lambda _: JobResult(Outcome.VANISHED),
    "the same memory again": lambda honest: JobResult(
        Outcome.NEEDS_MEMORY, honest.signature, cost=1
    ),
    "a rule's reason": lambda honest: JobResult(
        Outcome.REFUSED, honest.signature, Reason(ReasonCode.PAIRED, "")
    ),
}


def install():
    from photodrop.jobs import render_job

    def render(request, *arguments, real=render_job.render):
        honest = real(request, *arguments)
        lie = LIES.get(request.path.removesuffix(".jpg"))
        return lie(honest) if lie else honest

    render_job.render = render


if "photodrop.pool.child" in " ".join(sys.orig_argv):
    install()
