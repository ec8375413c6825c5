"""The writer's side of the engine on a real catalog and output, with no loop and a stepped clock."""

from dataclasses import replace

from blake3 import blake3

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


class Harness:
    def __init__(self, config):
        self.now = 100.0
        self.messages = []
        self.store = open_store(config)
        transaction = Transaction(self.store, self.messages.extend)
        self.writer = CatalogWriter(transaction, config.policy, lambda: Now(self.now, self.now))
        self.reconciler = Reconciler(self.writer, config.sweep_seconds)

    def photo(self, path="a.jpg"):
        return self.store.catalog.photo(path)

    def see(self, signature, path="a.jpg", priority=Priority.LIVE):
        self.reconciler.reconcile({path: signature}, priority, is_witnessed=True)

    def answer(self, queued, result):
        self.messages.clear()
        self.writer.record_job(queued, result, self.writer.policy, self.now)

    def sync(self):
        self.writer.record_sync(self.writer.publisher.unsynced.copy())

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
