"""The parts that last as long as the engine, and the two ways in which it can be extended."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from photodrop.engine.concurrency import SerialThread, Threads
from photodrop.engine.config import Config
from photodrop.engine.filing_catalog import FilingCatalog
from photodrop.engine.monitor import Monitor
from photodrop.engine.workers import JobFunction, Workers
from photodrop.jobs import run_job
from photodrop.jobs.inspection import InspectedVideo
from photodrop.model.backlog import Viewers
from photodrop.model.limits import Space
from photodrop.model.photo import Photo
from photodrop.model.refiling import RefileReport
from photodrop.model.roots import INBOX, Root
from photodrop.pool.borrowed import Slot
from photodrop.watch.reader import OpenPhoto
from photodrop.watch.tree import Tree, TreeView


class RemoteLoad(NamedTuple):
    helper: str
    photo: str | None
    stage: str | None


class Executor(Protocol):
    """Runs jobs on other machines. It emits `SlotFreed` when it may be able to take one more."""

    def take_slot(self, waiting: Iterable[tuple[Photo, bool]]) -> tuple[str, Slot] | None:
        """Of the photos, each with whether it is viewed, the first that may leave, and its slot."""

    def load(self) -> list[RemoteLoad]: ...


class FilingContext(NamedTuple):
    """What filing gets for one view of an inbox and the library."""

    config: Config
    root: Root  # the inbox; or the library itself, whose own tasks are done in the same way
    monitor: Monitor
    catalog: FilingCatalog
    thread: SerialThread
    tree: Tree
    view: TreeView
    read_video: Callable[[OpenPhoto], InspectedVideo]  # blocks while a worker does it
    hint: Callable[..., None]  # from any thread: look at these paths, as after an event
    surveyed: asyncio.Event  # set once every file has its row, and it is known what is offline
    idle: asyncio.Event  # for filing to set while it has nothing that it can do
    is_watching: bool
    is_preview: bool

    @property
    def owner(self) -> str:
        """Tells this filer's temporary files from those of any other, in any daemon."""
        return self.catalog.output_id[:8] + ("" if self.root.prefix == INBOX else self.root.prefix)

    @contextmanager
    def ignoring_events(self, paths: Sequence[str]) -> Iterator[None]:
        """Events for a move's ends wait until both rows are right, or it would be decoded again."""
        self.catalog.begin_filing(paths)
        try:
            yield
        finally:
            self.catalog.end_filing(paths)
            self.hint(*paths)


class LibraryKeeper(Protocol):
    async def run(self, context: FilingContext) -> None: ...

    def refile(self, context: FilingContext, paths: Sequence[str]) -> RefileReport:
        """It blocks. Raises `Unavailable`."""


@dataclass
class Context:
    config: Config  # replaced by a reload
    monitor: Monitor
    workers: Workers
    filing: LibraryKeeper | None = None
    executor: Executor | None = None
    job_function: JobFunction = run_job
    is_preview: bool = False
    is_on_request: bool = False  # no folder is watched, and only what is asked for is rendered
    space: Space = field(default_factory=Space)  # on the output's disk, when last measured
    threads: Threads = field(default_factory=Threads)
    viewers: Viewers = field(default_factory=Viewers)
