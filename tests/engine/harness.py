"""The writer's side of the engine on a real catalog and output, with a stepped clock."""

import math
from dataclasses import replace

from blake3 import blake3

from photodrop.cli.layers import LayeredSettings
from photodrop.cli.wiring import make_config
from photodrop.engine.opening import open_store
from photodrop.engine.reconciler import Reconciler
from photodrop.engine.transaction import Transaction
from photodrop.engine.writer import CatalogWriter
from photodrop.model.backlog import PhotoHandle
from photodrop.model.photo import Priority
from photodrop.model.results import JobResult, Outcome
from photodrop.model.transitions import Now
from photodrop.render.result import Rendered, Rendition
from tests.rig import RENDITIONS


def config_for(drop, output, **settings):
    return make_config(LayeredSettings(None, {"drop": drop, "output": output} | settings).settings)


def run_at_once(coroutine):
    """For a coroutine that never has to wait."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("it waited for something")


class DirectCalls:
    """Stands in for `WriterThread`, and runs each call on the caller's own thread."""

    def __init__(self, writer):
        self.writer = writer

    async def call(self, function, *arguments):
        return self.call_blocking(function, *arguments)

    def call_blocking(self, function, *arguments):
        try:
            value = function(*arguments)
            self.writer.transaction.commit()
        except BaseException:
            self.writer.transaction.rollback()
            raise
        return value


class Harness:
    def __init__(self, config, now=100.0):
        self.now = now
        self.messages = []
        self.store = open_store(config)
        transaction = Transaction(self.store, self.messages.extend)
        self.writer = CatalogWriter(transaction, config.policy, lambda: Now(self.now, self.now))
        self.reconciler = Reconciler(self.writer, config.sweep_seconds)
        self.thread = DirectCalls(self.writer)
        self.call = self.thread.call_blocking

    def photo(self, path="a.jpg"):
        return self.store.catalog.photo(path)

    def see(self, signature, path="a.jpg", priority=Priority.LIVE):
        self.reconciler.reconcile({path: signature}, priority, is_witnessed=True)

    def answer(self, queued, result):
        self.messages.clear()
        self.writer.record_job(self.writer.handle(queued), result, self.writer.policy, self.now)

    def sync(self):
        self.writer.record_sync(self.writer.publisher.unsynced.copy())

    def sweep(self):
        """Gives the time until the next try."""
        pause, ripe = self.reconciler.plan_sweep(math.inf, is_halted=False)
        self.call(self.reconciler.sweep, ripe)
        return pause

    @property
    def is_offered_again(self):
        return isinstance(self.messages[-1], PhotoHandle)

    def close(self):
        self.store.close()


def whole(signature, content=b"picture"):
    renditions = tuple(Rendition(name, content, (1, 1), False) for name in RENDITIONS)
    rendered = Rendered(renditions, (1, 1), "JPEG", {})
    return JobResult(Outcome.WHOLE, signature, digest=blake3(content).digest(), rendered=rendered)


def hashed(signature, content=b"picture"):
    return replace(whole(signature, content), rendered=None)
