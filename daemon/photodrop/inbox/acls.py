"""Tells whether a folder passes an ACL on to what is created in it.

A chmod removes such an ACL on Synology's DSM, rewrites or removes an NFSv4 one, and changes what
the entries of a POSIX one grant.
"""

import os
import struct
from contextlib import suppress

POSIX_ACL = "system.posix_acl_access"

# Synology's are asked for by name, in case a folder that only inherits its ACL does not list it.
_ASKED_FOR = ("system.posix_acl_default", "system.syno_acl_self", "system.syno_acl_inherit")
# These can be read from any folder of their filesystem, and are listed only where one is set.
_LISTED = {"system.nfs4_acl_xdr", "system.richacl"}
_NFS4_INHERITED_BY_FILES_OR_FOLDERS = 0x1 | 0x2


def passes_on_acl(folder: int) -> bool:
    with suppress(OSError):
        if not _LISTED.isdisjoint(os.listxattr(folder)):
            return True
    if any(read_acl(folder, name) for name in _ASKED_FOR):
        return True
    return _has_inheritable_entry(read_acl(folder, "system.nfs4_acl"))


def read_acl(descriptor: int, name: str) -> bytes:
    with suppress(OSError):
        return os.getxattr(descriptor, name)
    return b""


def _has_inheritable_entry(nfs4_acl: bytes) -> bool:
    """An NFSv4 mount shows an ACL for every folder, even if it only repeats the mode."""
    entry, offset = struct.Struct(">4I"), 4  # the number of entries comes first
    while offset + entry.size <= len(nfs4_acl):
        _kind, flags, _rights, name_length = entry.unpack_from(nfs4_acl, offset)
        if flags & _NFS4_INHERITED_BY_FILES_OR_FOLDERS:
            return True
        offset += entry.size + name_length + -name_length % 4  # names are padded to four bytes
    return False
