"""Notices a copy that has stopped half way, in a source where filing would not."""

import math
import time

from photodrop.engine.concurrency import Trigger
from photodrop.engine.context import Context
from photodrop.engine.writer import BATCH
from photodrop.engine.writer_thread import WriterThread
from photodrop.model.events import Event, PhotoChanged
from photodrop.model.inputs import Signal
from photodrop.model.photo import State


async def report_unfinished(context: Context, writer: WriterThread) -> None:
    since: dict[str, float] = {}  # the earliest first; infinite once it has been reported
    has_new = Trigger()

    def on_event(event: Event) -> None:
        if not isinstance(event, PhotoChanged):
            return
        before, after = event.before, event.after
        # While a writer has it open it is pending now and then, and that is no end of its wait.
        is_open = after and after.shown_state in (State.INCOMPLETE, State.PENDING)
        if before and not (after and is_open and after.signature == before.signature):
            since.pop(before.path, None)
        is_unfinished = after and after.shown_state is State.INCOMPLETE
        if after and is_unfinished and not context.config.roots.is_in_inbox(after.path):
            since.setdefault(after.path, time.monotonic())
            has_new.set()

    with context.monitor.subscribed(on_event):
        while True:
            patience = context.config.source.quiet_seconds
            await has_new.wait(until=min(since.values(), default=math.inf) + patience)
            due = [path for path, began in since.items() if began + patience <= time.monotonic()]
            if due := due[:BATCH]:
                since.update(dict.fromkeys(due, math.inf))
                await writer.call(writer.writer.apply_each, due, Signal.STILL_UNFINISHED)
