"""The mount table. Reading it touches no disk, so it answers even when a mount hangs."""

from collections.abc import Iterable
from typing import NamedTuple

import psutil

_NETWORK_TYPES = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "9p", "afs", "ceph", "lustre"}
    | {"fuse.sshfs", "fuse.rclone", "fuse.glusterfs", "fuse.s3fs"}
)


class Mount(NamedTuple):
    point: str
    type: str

    @property
    def is_network(self) -> bool:
        return self.type in _NETWORK_TYPES

    @property
    def is_blind(self) -> bool:
        """Whether files can change behind the kernel's back, unseen by events and leases."""
        return self.is_network or self.type.partition(".")[0] in ("fuse", "virtiofs")


def read_mounts() -> list[Mount]:
    """The mounts in effect: of several on one point, the last."""
    types = {entry.mountpoint: entry.fstype for entry in psutil.disk_partitions(all=True)}
    return [Mount(*mount) for mount in types.items()]


def mount_of(path: str, mounts: Iterable[Mount]) -> Mount:
    """The mount that holds an absolute path. In a chroot, the table may name none."""
    holders = (mount for mount in mounts if f"{path}/".startswith(f"{mount.point.rstrip('/')}/"))
    return max(holders, key=lambda mount: len(mount.point), default=Mount("/", "unknown"))
