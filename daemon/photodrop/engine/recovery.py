"""Brings the catalog in line after a restart, new settings, a rebuild or a restore."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from photodrop import __version__
from photodrop.engine.writer import BATCH, CatalogWriter
from photodrop.engine.writer_thread import WriterThread
from photodrop.formats.sniff import has_video_extension
from photodrop.model.events import CatalogBehind, CatalogRebuilding, StrayFound
from photodrop.model.inputs import PolicyChanged
from photodrop.model.names import is_litter
from photodrop.model.photo import Photo
from photodrop.model.policy import Policy
from photodrop.render.plan import installed_extras
from photodrop.store.catalog import Note
from photodrop.store.output import TEMPORARY_NAME

# Raise this when photodrop learns to read files that it turned away, and they are tried again.
_READERS_REVISION = 1


class Recovery:
    def __init__(self, thread: WriterThread, state_folder: Path) -> None:
        self._call = thread.call
        self._writer: CatalogWriter = thread.writer
        self._catalog = thread.writer.catalog
        self._store = thread.writer.transaction.store
        self._send = thread.writer.transaction.send
        self._state_folder = state_folder

    async def start(self, *, with_policy: bool = True) -> None:
        await self._call(self._writer.volumes.recount)  # first, as the output may be full
        await self._call(self._writer.volumes.note_roots)
        await self._call(self._recover)
        if with_policy:
            await self.apply_policy()

    def swap_policy(self, policy: Policy) -> None:
        """On the writer's thread. Rows change under it at once, so going back needs a pass too."""
        self._writer.policy = policy
        self._begin_policy_change()

    async def apply_policy(self) -> None:
        """Put every known photo through the policy, unless the catalog has last seen this one."""
        policy = await self._call(lambda: self._writer.policy)
        if changed := await self._call(self._begin_policy_change):
            last_id = 0
            while last_id := await self._call(self._apply_policy, last_id, changed):
                pass
            await self._call(self._end_policy_change, policy, changed)

    async def check_strays(self) -> None:
        """End a rebuild or a restore by going through the files that belong to no photo."""
        notes = Note.REBUILD, Note.BEHIND_SINCE
        if await self._call(lambda: any(map(self._catalog.note, notes))):
            files = self._walk_output()
            while await self._call(self._check_some_strays, files):
                pass
            for key in notes:
                await self._call(self._catalog.put_note, key, "")

    def _recover(self) -> None:
        self._store.output.probe()
        if reason := self._catalog.note(Note.REBUILD):
            self._send(CatalogRebuilding(reason))
        elif not self._catalog.note(Note.BEHIND_SINCE):
            self._notice_restore()
        self._catalog.put_note(Note.LAST_PUBLICATION, self._store.marker.last_touch())
        self._writer.publisher.discard_unsynced()
        self._catalog.apply_restarted(self._writer.clock().monotonic)

    def _notice_restore(self) -> None:
        noted = self._catalog.note(Note.LAST_PUBLICATION)
        if since := self._store.marker.touched_since(noted):
            self._catalog.put_note(Note.BEHIND_SINCE, str(since))
            self._send(CatalogBehind())
        elif not noted and self._catalog.photos_after(0, 1):
            self._catalog.put_note(Note.BEHIND_SINCE, "0")  # format 1 cannot tell, so check anyway

    def _begin_policy_change(self) -> dict[Note, str]:
        wanted = _fingerprints(self._writer.policy)
        changed = {key: value for key, value in wanted.items() if self._catalog.note(key) != value}
        # Should this be cut short, going back to the old policy is a change too.
        for key in changed:
            self._catalog.put_note(key, "changing")
        return changed

    def _end_policy_change(self, policy: Policy, changed: dict[Note, str]) -> None:
        if self._writer.policy is policy:  # after a swap during the pass, another pass follows
            for key, value in changed.items():
                self._catalog.put_note(key, value)

    def _apply_policy(self, after_id: int, changed: dict[Note, str]) -> int:
        def apply(photo: Photo) -> None:
            facts = self._catalog.facts(photo)
            needs_rating = bool(self._writer.policy.for_photo(photo).least_ratings)
            must_be_read = facts.is_legacy and (needs_rating or not facts.recorded.times)
            is_complete = not (must_be_read or self._writer.publisher.missing(photo))
            if photo.taken is None:  # it is from a format that had no capture times
                self._writer.companions.note_facts(photo, facts, facts)
            has_new_abilities = Note.ABILITIES in changed or (
                Note.VIDEO_ABILITIES in changed and has_video_extension(photo.path)
            )
            self._writer.apply(photo, PolicyChanged(is_complete, has_new_abilities))

        photos = self._catalog.photos_after(after_id, BATCH)
        self._writer.for_each([photo.path for photo in photos], apply)
        return photos[-1].id if photos else 0

    def _walk_output(self) -> Iterator[str]:
        output, folders = self._store.output, [""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(output.path / folder) as entries:
                    for entry in entries:
                        path = os.path.join(folder, entry.name)
                        if entry.name == TEMPORARY_NAME:
                            output.remove(path)
                        elif is_litter(entry.name) or entry.path == str(self._state_folder):
                            continue
                        elif entry.is_dir(follow_symlinks=False):
                            folders.append(path)
                        else:
                            yield path
            except FileNotFoundError:
                continue
            except OSError:  # what cannot be listed is itself unknown
                yield folder

    def _check_some_strays(self, files: Iterator[str]) -> bool:
        batch, output = list(itertools.islice(files, BATCH)), self._store.output
        for file in batch:
            if self._catalog.rendition_at(file):
                continue
            if self._catalog.note(Note.REBUILD):
                self._send(StrayFound(str(output.path / file)))
            elif self._is_orphan(file):
                # It is not deleted, as a user's copy of a rendition looks just the same.
                kept = output.set_aside(file)
                output.remove(file)  # for the folders that are now empty
                self._send(StrayFound(str(output.path / file), str(output.path / kept)))
        return bool(batch)

    def _is_orphan(self, file: str) -> bool:
        """Whether this is a rendition from after the restored catalog was saved."""
        policy, output = self._writer.policy, self._store.output
        if policy.keep_on_delete or file.partition("/")[0] not in policy.recipes:
            return False
        saved = int(self._catalog.note(Note.BEHIND_SINCE))
        return bool(output.occupant(file).mark) and (output.path / file).lstat().st_ctime_ns > saved


def _fingerprints(policy: Policy) -> dict[Note, str]:
    limits = policy.max_file_size, policy.plan.max_megapixels
    program = __version__, _READERS_REVISION, sorted(installed_extras())
    abilities = program, limits, dict(policy.picture_recipes)
    rules = [(rule.pattern, rule.priority, rule.render, rule.file) for rule in policy.rules]
    modes = [(root.prefix, root.mode.value) for root in policy.roots.sources]
    return {
        Note.ABILITIES: repr(abilities),
        Note.RECIPES: policy.fingerprint,
        Note.VIDEO_ABILITIES: repr((policy.video, policy.renders_videos)),
        Note.RULES: repr((rules, policy.skip_paired_raw, sorted(policy.on_view), modes)),
    }
