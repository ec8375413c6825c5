"""The pool's end of a worker's socket. It never blocks, however large or partial a message."""

import asyncio
import socket
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from photodrop.pool import wire

# One turn of the loop moves this much, of one message, so that no worker can hold it.
BYTES_PER_TURN = 2 << 20


class Channel:
    def __init__(
        self,
        link: socket.socket,
        on_message: Callable[[wire.Message], None],
        on_broken: Callable[[], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._socket = link
        self._on_message = on_message
        self._on_broken = on_broken
        self._unsent: deque[bytes | memoryview] = deque()
        self._awaiting_room = False
        self._head = bytearray(wire.HEAD.size)
        self._gap = memoryview(self._head)  # where the next bytes to arrive belong
        self._arriving: tuple[wire.Message, Iterator[memoryview]] | None = None
        self._open = True
        self.max_bytes: int | None = None  # of a message's buffers, from a worker that is isolated
        self.fault: str | None = None  # what was wrong with a message that could not be taken
        link.setblocking(False)
        self._loop.add_reader(link, self._read)

    def send(self, parts: wire.Parts, descriptors: Sequence[int] = ()) -> None:
        if self._open and descriptors:
            # They go at once or never, as later their numbers could be those of other files.
            rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", descriptors)
            try:
                if self._unsent:
                    raise BlockingIOError
                sent = self._socket.sendmsg(parts[:1], [rights], socket.MSG_NOSIGNAL)
            except OSError:
                self._on_broken()
                return
            parts = [parts[0][sent:], *parts[1:]] if sent < len(parts[0]) else parts[1:]
        if self._open:
            self._unsent.extend(parts)
            self._write()

    def drain(self) -> None:
        """Deliver whatever a dead worker had finished saying, and close."""
        while self._open and self._read():
            pass
        self.close()

    def hang_up(self) -> None:
        """Tell an idle worker to exit. Closing would not, while a fork holds this end too."""
        if self._open:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket.close()
            self._unsent.clear()
            self._gap.release()
            self._arriving = None

    def _write(self) -> None:
        allowance = BYTES_PER_TURN
        try:
            while self._unsent and allowance:
                part = memoryview(self._unsent[0])
                sent = self._socket.send(part[:allowance], socket.MSG_NOSIGNAL)
                allowance -= sent
                if sent < len(part):
                    self._unsent[0] = part[sent:]
                else:
                    self._unsent.popleft()
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
            self._on_broken()
        if self._unsent and not self._awaiting_room:
            self._loop.add_writer(self._socket, self._write)
        elif self._awaiting_room and not self._unsent:
            self._loop.remove_writer(self._socket)
        self._awaiting_room = bool(self._unsent)

    def _read(self) -> bool:
        """Take one turn, and say whether there may be more to read."""
        allowance = BYTES_PER_TURN
        try:
            while allowance:
                count = self._socket.recv_into(self._gap, min(len(self._gap), allowance))
                if not count:
                    raise EOFError
                if count < len(self._gap):
                    self._gap = self._gap[count:]
                else:
                    self._advance()
                    if self._arriving is None:
                        break
                allowance -= count
        except BlockingIOError:
            return False
        except (EOFError, OSError, ValueError, MemoryError, OverflowError) as error:
            if isinstance(error, ValueError):  # garbled, and not merely ended
                self.fault = str(error)
            self.close()
            self._on_broken()
            return False
        return True

    def _advance(self) -> None:
        """A gap has been filled: find the next one, or deliver the message."""
        self._gap.release()  # a buffer still on loan would have to be copied
        if self._arriving is None:
            message = wire.Message(self._head, self.max_bytes)
            self._arriving = message, message.gaps()
        message, gaps = self._arriving
        if (gap := next(gaps, None)) is not None:
            self._gap = gap
        else:
            self._arriving, self._gap = None, memoryview(self._head)
            self._on_message(message)
