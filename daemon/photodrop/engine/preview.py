"""The dry run. The engine works as ever, and what it would write is only noted.

It gets a copy of the catalog in memory, an output that remembers changes without making them, and
jobs that read but do not render.
"""

import os
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field, replace

from photodrop.engine import layout, opening
from photodrop.engine.config import Config
from photodrop.engine.context import Context
from photodrop.engine.estimate import Estimate, estimate
from photodrop.engine.files import NotOpened
from photodrop.engine.supervisor import PAUSE_REASON, Supervisor
from photodrop.engine.transaction import Store
from photodrop.engine.writer import BATCH, CatalogWriter
from photodrop.formats.capture_time import CaptureTime
from photodrop.formats.sniff import Format, has_raw_extension
from photodrop.jobs import preview_job
from photodrop.model.events import Event, JobEnded, JobEnding, OriginalFiled, OriginalSkipped
from photodrop.model.health import Trouble
from photodrop.model.limits import MinFree
from photodrop.model.names import is_litter
from photodrop.model.photo import MediaKind, Photo, State
from photodrop.model.roots import joined
from photodrop.pool.errors import PoolError
from photodrop.store.catalog import Note
from photodrop.store.simulated import SimulatedMarker, SimulatedOutput
from photodrop.watch.ignore import IgnoreRules

PathsByReason = defaultdict[str, list[str]]


@dataclass
class Preview:
    formats: dict[str, str] = field(default_factory=dict)  # of the photos, by path
    ignored: PathsByReason = field(default_factory=lambda: defaultdict(list))
    unrendered: PathsByReason = field(default_factory=lambda: defaultdict(list))
    held: PathsByReason = field(default_factory=lambda: defaultdict(list))
    filed: dict[str, str] = field(default_factory=dict)  # these two by source, with the target
    duplicates: dict[str, str] = field(default_factory=dict)
    dates: dict[str, CaptureTime | None] = field(default_factory=dict)  # of both, by source
    skipped: list[str] = field(default_factory=list)  # as they were deleted from the library
    to_remove: list[str] = field(default_factory=list)  # renditions, under the output
    warnings: list[str] = field(default_factory=list)
    estimate: Estimate = field(default_factory=Estimate)


class Previewer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._preview = Preview()
        self._output: SimulatedOutput | None = None
        self._rendered: set[str] = set()
        self._imported: set[str] = set()  # by an earlier run, so that there is no need to open them
        self._known_formats: dict[str, str] = {}
        # It shows what there is to do, so it neither waits for quiet nor is held back.
        config = context.config
        context.config = replace(
            config,
            policy=replace(config.policy, settle_seconds=0),
            source=replace(config.source, quiet_seconds=0),
            min_free=MinFree(size=0),
            backfill_hours=None,
        )
        context.job_function, context.is_preview = preview_job, True
        context.monitor.subscribe(self._on_event)

    def open_store(self, config: Config, _known_id: str, is_damaged: bool) -> Store:
        catalog = opening.copy_catalog(config, is_damaged)
        if catalog.note(Note.PAUSED):
            self._preview.warnings.append(PAUSE_REASON)
            catalog.put_note(Note.PAUSED, "")
        self._output = SimulatedOutput(config.output)
        return Store(SimulatedMarker(config.output), self._output, catalog)

    async def collect(self, supervisor: Supervisor) -> None:
        await supervisor.writer.call(self._list_photos, supervisor.writer.writer)

    async def finish(self) -> Preview:
        context, preview = self._context, self._preview
        assert self._output
        preview.to_remove = sorted(self._output.removed)
        troubles = context.monitor.troubles.items()
        preview.warnings += [
            why for each, why in troubles if each is not Trouble.UNREADABLE_FOLDERS
        ]
        files = await context.threads.whole_tree.run(self._list_files)
        for file in files:
            if found := self._known_formats.get(file.path) or await self._read_format(file.path):
                is_raw = found == Format.TIFF and has_raw_extension(file.path)
                preview.formats[file.path] = Format.RAW if is_raw else found
        to_render = [
            file for file in files if file.path in self._rendered and file.path in preview.formats
        ]
        preview.estimate = await estimate(context, to_render, preview.formats)
        return preview

    async def _read_format(self, path: str) -> Format | None:
        workers = self._context.workers
        try:
            with closing(await workers.files.open(path, trust_lease=False)) as file:
                return await workers.read_format(self._context.config.pool, file)
        except (NotOpened, PoolError):
            return None

    def _on_event(self, event: Event) -> None:
        match event:
            case JobEnded(path, JobEnding.RENDERED):
                self._rendered.add(path)
            case OriginalSkipped(source):
                self._preview.skipped.append(source)
            case OriginalFiled(source, target, is_duplicate, taken):
                self._preview.dates[source] = taken
                (self._preview.duplicates if is_duplicate else self._preview.filed)[source] = target

    def _list_photos(self, writer: CatalogWriter) -> None:
        preview, last_id = self._preview, 0
        sources = {target: source for source, target in preview.filed.items()}
        while photos := writer.catalog.photos_after(last_id, BATCH):
            last_id = photos[-1].id
            for photo in photos:
                path, reason = sources.get(photo.path, photo.path), photo.reason_detail
                if photo.shown_state is State.DONE:
                    self._known_formats[path] = writer.catalog.facts(photo).format
                elif photo.shown_state is State.IMPORTED and path not in preview.dates:
                    self._imported.add(path)
                elif photo.shown_state is State.IGNORED:
                    preview.ignored[reason or _why_not_rendered(path)].append(path)
                elif photo.shown_state in (State.FAILED, State.INCOMPLETE, State.CANCELLED):
                    preview.unrendered[reason or f"it is {photo.state}"].append(path)
                if photo.is_held and photo.held:
                    preview.held[photo.held].append(path)

    def _list_files(self) -> list[Photo]:
        """Those that are not ignored. It notes what a scan passes over without giving it a row."""
        config, preview, files = self._context.config, self._preview, []
        patterns = IgnoreRules(config.source.ignore)
        ignored = self._imported | {path for paths in preview.ignored.values() for path in paths}
        roots = config.roots.by_prefix.values()
        there = [root for root in roots if not self._context.monitor.is_unreachable(root.prefix)]
        for name, folder in layout.tree_of(config, there).folders.items():

            def note_unreadable(path: str, error: OSError, name: str = name) -> None:
                preview.unrendered[f"it cannot be read: {error.strerror}"].append(
                    joined(name, path)
                )

            def note_left_out(path: str, is_folder: bool, name: str = name) -> None:
                if os.path.basename(path).startswith(".photodrop"):
                    return
                if is_litter(os.path.basename(path)):
                    reason = "it is hidden or temporary, or is a recycle bin or a NAS's system file"
                elif patterns.ignores(path, is_folder=is_folder):
                    reason = "it matches watch.ignore"
                else:
                    reason = (
                        "it is one of photodrop's own files"
                        if is_folder
                        else "it is a link or a special file"
                    )
                preview.ignored[reason].append(joined(name, path + "/" if is_folder else path))

            for path, signature in folder.walk("", note_unreadable, note_left_out):
                if joined(name, path) not in ignored:
                    files.append(Photo(joined(name, path), *signature))
        for paths in (
            *preview.ignored.values(),
            *preview.unrendered.values(),
            *preview.held.values(),
        ):
            paths.sort()
        return files


def _why_not_rendered(path: str) -> str:
    if MediaKind.of(path) is MediaKind.SIDECAR:
        return "it is a sidecar, which has no renditions of its own"
    return "it is not a photo"
