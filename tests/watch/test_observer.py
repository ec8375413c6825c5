"""Also pins what watch/inotify.py relies on of watchdog's private parts."""

import shutil

import pytest

from photodrop.watch.folder import DropFolder
from photodrop.watch.hints import Hints
from photodrop.watch.ignore import IgnoreRules
from photodrop.watch.observer import Watcher
from tests.rig import wait_for


class Watched:
    def __init__(self, root):
        self.root = root
        self.files, self.folders = set(), set()
        self._hints = Hints(lambda _: None)
        folder = DropFolder(str(root), IgnoreRules(), marker=".id")
        self.watcher = Watcher(folder, str(root), self._hints)
        self.watcher.start()
        (emitter,) = self.watcher._observer.emitters
        self.group = emitter._inotify

    def notices(self, path):
        """Write a file, and wait for its hint, and so for those of all that came before."""
        (self.root / path).touch()

        def has_come():
            batch = self._hints.take()
            self.files.update(batch.files)
            self.folders.update(batch.folders)
            return path in self.files

        return wait_for(has_come, lambda: self.files)

    def watches(self):
        self.notices("latest")
        self.files.discard("latest")
        paths = self.group._active_callbacks_by_path
        return {path.decode().removeprefix(str(self.root)) for path in paths}


@pytest.fixture
def watched(tmp_path):
    for folder in ("trip/day", "trip/@eaDir/a.jpg"):
        (tmp_path / "drop" / folder).mkdir(parents=True)
    watched = Watched(tmp_path / "drop")
    yield watched
    watched.watcher.stop()


def test_ignored_folders_use_no_watches_until_they_are_renamed(watched):
    (watched.root / ".upload/inner").mkdir(parents=True)
    assert watched.watches() == {"", "/trip", "/trip/day"}
    (watched.root / ".upload").rename(watched.root / "upload")
    watched.notices("renamed")
    assert watched.folders == {"upload"}
    assert watched.notices("upload/inner/a.jpg")


def test_a_folder_made_while_its_parent_was_hidden_is_watched_afterwards(watched):
    (watched.root / "trip").rename(watched.root / ".trip")
    (watched.root / ".trip/new").mkdir()
    watched.notices("made")
    (watched.root / ".trip").rename(watched.root / "trip")
    watched.notices("renamed")
    assert watched.notices("trip/new/a.jpg")


def test_names_that_are_reused_before_their_events_are_read_are_all_watched(watched):
    with watched.group._lock:
        (watched.root / "new").mkdir()
        (watched.root / "new").rename(watched.root / "first")
        (watched.root / "new").mkdir()
        away = (watched.root / "trip").rename(watched.root.parent / "away")
        away.rename(watched.root / "back")
    watched.notices("shuffled")
    for folder in ("first", "new", "back", "back/day"):
        assert watched.notices(f"{folder}/a.jpg")


def test_a_new_folder_is_one_hint_and_a_move_out_is_not_held_up_for_long(watched):
    with watched.group._lock:
        shutil.copytree(watched.root / "trip", watched.root / "copy")
        (watched.root / "copy/day/a.jpg").touch()
    watched.notices("copied")
    assert (watched.folders, watched.files) == ({"copy"}, {"copied"})
    assert watched.group._move_event_grouper._queue.delay <= 0.05


def test_the_deletion_of_the_root_is_noticed(watched):
    shutil.rmtree(watched.root)
    assert wait_for(lambda: watched.watcher.health.detached)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_death_of_the_reader_is_noticed(watched):
    assert not watched.watcher.has_died
    watched.group.skips = None  # the next new folder raises on the reader's thread
    (watched.root / "new").mkdir()
    assert wait_for(lambda: watched.watcher.has_died)
