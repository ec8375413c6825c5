"""For workers that are not trusted: they get open files, and may answer only with plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from photodrop.pool import wire
from photodrop.pool.wire import MessageKind

_LONGEST_SUMMARY, _LONGEST_TRACEBACK = 1000, 20_000


class OpenFile(Protocol):
    def fileno(self) -> int:
        """Has to raise once the file is closed, as its number may then be another file's."""


@dataclass(frozen=True)
class Isolation:
    on_output: Callable[[str], object]  # gets each line of a worker's standard output and error
    environment: Mapping[str, str] | None = None  # None for the pool's own


@dataclass(frozen=True)
class Assignment:
    """What an isolated pool's transform gives. The function is called with the first two."""

    payload: Any
    files: Sequence[OpenFile]
    check: Callable[[Any], Any]  # turns the reply into the job's result, or raises to refuse it
    max_reply_bytes: int

    def on_sent(self) -> None:
        """Called once a worker has its own copies of the files, for a subclass to close these."""


class CheckedMessage(NamedTuple):
    kind: MessageKind
    content: Any

    def value(self) -> Any:
        return self.content


def screen(message: wire.Message, running: Assignment | None, is_booting: bool) -> CheckedMessage:
    """Raises unless an honest worker could have sent this just now."""
    content: object
    match message.kind, message.plain_value():
        case MessageKind.READY, None if is_booting:
            content = None
        case MessageKind.FAILURE, [None, str(summary), str(traceback)] if is_booting or running:
            content = None, summary[:_LONGEST_SUMMARY], traceback[:_LONGEST_TRACEBACK]
        case MessageKind.PROGRESS, [int(done), int(total)] if running and 0 <= done <= total:
            content = done, total
        case MessageKind.RESULT, value if running:
            content = running.check(value)
        case _:
            raise ValueError(f"a message of the kind {message.kind.name} was malformed or not due")
    return CheckedMessage(message.kind, content)
