"""Random changes to a drop folder, with a model of what it should then hold."""

import os
import random
import shutil

from tests.drawings import photo
from tests.rig import files_in, wait_for

FOLDERS = ("a", "b", "c d")
NAMES = ("1.jpg", "2.jpg", "3.JPG", "4.png", "5.jpeg", os.fsdecode(b"\xe9.jpg"))
# Without one photo that stays, a folder emptied while the daemon is down would be offline.
ANCHOR = "anchor.jpg"


class Mischief:
    def __init__(self, rig, seed, size=(400, 300)):
        self._rig = rig
        self._chance = random.Random(seed)
        self._pictures = [photo(n, size, "PNG" if n < 2 else "JPEG") for n in range(12)]
        self._files = {}  # path: (the bytes that it holds, the whole photo)
        self._write(ANCHOR, self._pictures[-1], self._pictures[-1])

    def act(self):
        actions = [self._create] * 3 + [self._begin, self._continue, self._delete, self._chmod]
        actions += [self._rename, self._rename, self._rename_folder, self._delete_folder]
        self._chance.choice(actions)()

    def whole_renditions(self):
        """Every rendition that any of the pictures can give."""
        for number, data in enumerate(self._pictures):
            self._rig.add(f"all/{number}.jpg", data)
        renditions = set(self._rig.fresh_renditions().values())
        shutil.rmtree(self._rig.drop / "all")
        return renditions

    def check_settles(self, daemon):
        """The output comes to equal a fresh run's, and the originals are as they were left."""
        wanted = self._rig.fresh_renditions()
        unfinished = {path for path, (data, whole) in self._files.items() if data != whole}
        assert len(wanted) == 3 * (len(self._files) - len(unfinished))

        def differences():
            # An unfinished photo may keep its last good renditions.
            found = self._rig.renditions()
            sources = {file: file.split("/", 1)[1].replace(".png.jpg", ".png") for file in found}
            found = {file: data for file, data in found.items() if sources[file] not in unfinished}
            return sorted({file for file, _ in found.items() ^ wanted.items()})

        def is_settled():
            metrics = daemon.metrics()
            is_busy = metrics["backlog"] or metrics["photos:gone"] or metrics["photos:missing"]
            return not is_busy and not differences() and not self._empty_output_folders()

        wait_for(is_settled, lambda: f"{differences()} {self._empty_output_folders()}", 0.05)
        assert files_in(self._rig.drop) == {path: data for path, (data, _) in self._files.items()}

    def _empty_output_folders(self):
        return [top for top, folders, files in os.walk(self._rig.out) if not folders + files]

    def _any_folder(self):
        return "/".join(self._chance.choices(FOLDERS, k=self._chance.randint(1, 2)))

    def _any_path(self):
        folder = self._any_folder() if self._chance.random() < 0.8 else ""
        return os.path.join(folder, self._chance.choice(NAMES))

    def _known_path(self):
        paths = sorted(self._files.keys() - {ANCHOR})
        return self._chance.choice(paths) if paths else None

    def _write(self, path, data, whole):
        self._rig.add(path, data, mtime=self._chance.choice([None, 1e9]))
        self._files[path] = data, whole

    def _create(self):
        data = self._chance.choice(self._pictures)
        self._write(self._any_path(), data, data)

    def _begin(self):
        whole = self._chance.choice(self._pictures)
        start = whole[: self._chance.randrange(len(whole) * 9 // 10)]
        length = self._chance.choice([0, len(whole)])
        self._write(self._any_path(), start.ljust(length, b"\0"), whole)

    def _continue(self):
        for path, (data, whole) in self._files.items():
            if data != whole:
                with (self._rig.drop / path).open("r+b") as file:
                    file.write(whole)
                self._files[path] = whole, whole
                return

    def _chmod(self):
        if path := self._known_path():
            (self._rig.drop / path).chmod(self._chance.choice([0o644, 0o664]))

    def _delete(self):
        if path := self._known_path():
            (self._rig.drop / path).unlink()
            del self._files[path]

    def _rename(self):
        if path := self._known_path():
            target = self._any_path()
            (self._rig.drop / target).parent.mkdir(parents=True, exist_ok=True)
            (self._rig.drop / path).rename(self._rig.drop / target)
            self._files[target] = self._files.pop(path)

    def _rename_folder(self):
        source, target = self._any_folder(), self._any_folder()
        try:
            (self._rig.drop / source).rename(self._rig.drop / target)
        except OSError:  # no such folder, or no place for it
            return
        for path in [path for path in self._files if path.startswith(source + "/")]:
            self._files[target + path.removeprefix(source)] = self._files.pop(path)

    def _delete_folder(self):
        folder = self._any_folder()
        if (self._rig.drop / folder).exists():
            if self._chance.random() < 0.5:  # by way of a move out of the drop folder
                shutil.rmtree((self._rig.drop / folder).rename(self._rig.home / "bin"))
            else:
                shutil.rmtree(self._rig.drop / folder)
        self._files = {p: held for p, held in self._files.items() if not p.startswith(folder + "/")}
