"""A rig with a library and named sources, run from a settings file that has no drop folder."""

import json
import os
import signal

from tests.inbox.shelf import Shelf
from tests.rig import files_in, parse_log


class Family(Shelf):
    def __init__(self, rig, library=None):
        super().__init__(rig, library or rig.home / "library")
        self.file = rig.home / "photodrop.toml"
        self.sources = {}
        rig.folders = []
        rig.settings["config"] = self.file
        self.write()

    def source(self, name, mode, *, is_there=True, path=None, **flags):
        folder = path or self.rig.home / name
        if is_there:
            folder.mkdir(exist_ok=True)
        self.sources[name] = {"path": str(folder), "mode": mode} | flags
        self.write()
        return folder

    def write(self):
        lines = [f"output = {json.dumps(str(self.rig.out))}"]
        for name, settings in self.sources.items():
            lines += [f"[sources.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items())]
        self.file.write_text("\n".join(lines))

    def reload(self, daemon):
        self.write()
        count = len(daemon.logged("settings reloaded"))
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("settings reloaded", count + 1)

    def run(self, *arguments, status=0, **settings):
        ran = self.rig.command(*arguments, "--json", **settings)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return json.loads(ran.stdout) | {"log": parse_log(ran.stderr)}

    def refusal(self, *arguments, **settings):
        ran = self.rig.command(*arguments or ["once"], **settings)
        assert ran.returncode == 2, ran.stdout + ran.stderr
        return ran.stderr


def put(folder, files, mtime=None):
    for path, data in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        if mtime is not None:
            os.utime(file, (mtime, mtime))


def snapshot(folder):
    """What any write to a folder, or to anything in it, would change."""
    stats = {path: path.lstat() for path in (folder, *folder.rglob("*"))}
    return files_in(folder), {path: (s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}


def source_in(daemon, name):
    return next(each for each in daemon.api("status")["sources"] if each["name"] == name)
