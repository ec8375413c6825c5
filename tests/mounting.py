"""Real mounts, undone at the end of the test."""

import os
import subprocess

from tests.needs import need, need_tool
from tests.rig import wait_for


class Mounts:
    def __init__(self):
        self._points = []
        self._servers = []

    def tmpfs(self, point, size="64M"):
        self._mount(point, "-t", "tmpfs", "-o", f"size={size}", "tmpfs")

    def bind(self, source, point):
        self._mount(point, "--bind", source)

    def fuse(self, source, point, *options):
        """Gives the process that serves the mount."""
        return self._serve([need_tool("bindfs"), "-f", *options, source], point)

    def mergerfs(self, branch, point, options):
        self._serve(
            [need_tool("mergerfs"), "-f", "-o", f"minfreespace=1M,{options}", branch], point
        )

    def ignoring_case(self, image, point):
        image.write_bytes(bytes(8_000_000))
        subprocess.run([need_tool("mkntfs"), "-FQq", image], capture_output=True, check=True)
        self._serve(["lowntfs-3g", "-o", "no_detach,ignore_case", image], point)

    def _serve(self, command, point):
        need(os.path.exists("/dev/fuse"), "needs FUSE")
        point.mkdir(exist_ok=True)
        server = subprocess.Popen([*command, point])
        self._servers.append(server)
        self._points.append(point)
        wait_for(point.is_mount)
        return server

    def unmount(self, point, *options):
        # The daemon can have a folder open for a moment.
        command = ["umount", *options, point]
        wait_for(lambda: subprocess.run(command, capture_output=True).returncode == 0)
        self._points.remove(point)

    def close(self):
        for server in self._servers:
            server.kill()
            server.wait()
        for point in reversed(self._points):
            subprocess.run(["umount", "--lazy", point], check=True)

    def _mount(self, point, *arguments):
        point.mkdir(exist_ok=True)
        subprocess.run(["mount", *arguments, point], check=True)
        self._points.append(point)
