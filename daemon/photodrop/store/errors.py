"""Why the catalog or the output folder cannot be used. Each message is for a person."""


class Refused(Exception):
    """The folders are set up in a way that waiting will not cure."""


class InUse(Refused):
    """Another photodrop holds the output folder."""


class OutputOffline(Exception):
    """The output folder that the catalog knows is not there."""


class OutputUnwritable(Exception):
    """The output is full or read-only. It is writable again once `size` bytes fit into `folder`."""

    def __init__(self, message: str, *, folder: str = "", size: int = 0) -> None:
        super().__init__(message)
        self.folder = folder
        self.size = size


class Unavailable(Exception):
    """A request cannot be met just now."""


class NameRejected(Exception):
    """The output folder works, but not with this photo's name."""
