"""Each trouble that the daemon can have: where it lies, what it stops, and what the log says."""

from collections.abc import Iterable
from enum import Enum, Flag, auto


class Scope(Enum):
    SOURCE = auto()  # each source has its own, which stop only its own work
    OUTPUT = auto()
    LIBRARY = auto()
    WORKERS = auto()


class Stops(Flag):
    NOTHING = 0
    EVENTS = auto()  # scans have to stand in for them
    ACCESS = auto()  # a folder is offline
    FILING = auto()
    BACKFILL = auto()
    NEW_JOBS = auto()
    RUNNING_JOBS = auto()  # they could not end well
    NEW_WORK = FILING | BACKFILL | NEW_JOBS
    ALL_WORK = NEW_WORK | RUNNING_JOBS


class Trouble(Enum):
    """The names, in lower case, are those of the API and the metrics."""

    # fmt: off
    DROP_UNREACHABLE = (
        Scope.SOURCE, Stops.ACCESS | Stops.ALL_WORK,
        "drop folder offline", "drop folder reachable again")
    # It, or a mount in it, holds none of its photos. Such a library would hide the duplicates.
    DROP_EMPTIED = (
        Scope.SOURCE, Stops.ACCESS | Stops.FILING,
        "drop folder offline", "drop folder online again")
    OUTPUT_OFFLINE = (
        Scope.OUTPUT, Stops.ACCESS | Stops.ALL_WORK,
        "output folder offline", "output folder online again")
    OUTPUT_UNWRITABLE = (
        Scope.OUTPUT, Stops.ALL_WORK,
        "paused until the output can be written", "resumed")
    LIBRARY_OFFLINE = (
        Scope.LIBRARY, Stops.ACCESS | Stops.FILING,
        "library offline; filing waits", "library online again")
    LIBRARY_UNWRITABLE = (
        Scope.LIBRARY, Stops.FILING,
        "filing waits until the library can be written", "filing resumed")
    NO_WORKERS = (
        Scope.WORKERS, Stops.ALL_WORK,
        "paused until a worker can start", "trying to start workers again")
    UNREADABLE_FOLDERS = (
        Scope.SOURCE, Stops.NOTHING,
        "unreadable folder", "every folder is readable again")
    WATCH_REFUSED = (
        Scope.SOURCE, Stops.EVENTS,
        "watch limit reached", "every folder is watched again")
    BLIND_MOUNT = (
        Scope.SOURCE, Stops.EVENTS,
        "network or FUSE mount", "no network or FUSE mount is left")
    PAUSED = (
        Scope.WORKERS, Stops.NEW_WORK,
        "paused", "resumed")
    CLUSTER_UNREACHABLE = (
        Scope.WORKERS, Stops.NOTHING,
        "cluster unreachable", "cluster reachable again")
    LOW_SPACE = (
        Scope.OUTPUT, Stops.NEW_WORK,
        "paused for lack of space", "resumed")
    QUIET_HOURS = (
        Scope.WORKERS, Stops.BACKFILL,
        "quiet hours", "no backfill is held any more")
    # fmt: on

    def __init__(self, scope: Scope, stops: Stops, on_start: str, on_end: str) -> None:
        self.scope, self.stops, self.on_start, self.on_end = scope, stops, on_start, on_end

    @property
    def is_pause(self) -> bool:
        """Whether it stops rendering although every folder is online."""
        return Stops.NEW_JOBS in self.stops and Stops.ACCESS not in self.stops


def stopped_by(troubles: Iterable[Trouble]) -> Stops:
    stops = Stops.NOTHING
    for trouble in troubles:
        stops |= trouble.stops
    return stops
