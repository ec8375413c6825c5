"""The open output with its catalog, and the changes to them that have yet to be committed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from photodrop.model.backlog import PhotoHandle
from photodrop.model.events import Event
from photodrop.store.catalog import Catalog
from photodrop.store.errors import OutputOffline
from photodrop.store.marker import Marker
from photodrop.store.output import OutputFolder


@dataclass(frozen=True)
class Store:
    marker: Marker
    output: OutputFolder
    catalog: Catalog

    def require_in_place(self) -> None:
        if not self.marker.is_in_place():
            raise OutputOffline(f"the output folder {self.output.path} is missing or was swapped")

    def close(self) -> None:
        for part in (self.catalog, self.output, self.marker):
            with suppress(OSError):  # a dead mount fails even this
                part.close()


class Withdrawal(NamedTuple):
    path: str
    is_cancellation: bool


class Refill(NamedTuple):
    handles: list[PhotoHandle]
    has_more: bool


class SyncWanted(NamedTuple):
    job: str | None  # the path of the job that waits for it, if one does


# What the writer's thread sends to the loop. A handle is an offer to the queue.
Message = Event | PhotoHandle | Withdrawal | Refill | SyncWanted


class Transaction:
    """Messages leave only with their commit, so the loop gets them in the catalog's own order."""

    def __init__(self, store: Store, deliver: Callable[[list[Message]], object]) -> None:
        self.store = store
        self.removed_files: list[str] = []
        self._deliver = deliver
        self._messages: list[Message] = []
        # For what has to be stored together with a change.
        self.on_event: Callable[[Event], None] = lambda event: None
        self.before_commit: Callable[[], None] = lambda: None

    def send(self, message: Message) -> None:
        self._messages.append(message)
        if isinstance(message, Event):
            self.on_event(message)

    def commit(self) -> None:
        self.before_commit()
        # A file's record may go only once its removal is durable.
        removed, self.removed_files = self.removed_files, []
        self.store.output.sync(removed)
        self.store.catalog.commit()
        if self._messages:
            messages, self._messages = self._messages, []
            self._deliver(messages)

    def rollback(self) -> None:
        self._messages = []
        self.store.catalog.rollback()
