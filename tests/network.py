"""A network of a test's own, so that what it starts can reach no other."""

import ctypes
import socket
import subprocess
from contextlib import contextmanager

_NEW_NETWORK = 0x40000000


@contextmanager
def only_loopback():
    """Holds for this thread and all that it starts. Gives whether it could be done."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(_NEW_NETWORK):
            yield False
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield True
        finally:
            assert libc.setns(outside.fileno(), _NEW_NETWORK) == 0


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
