"""The pool's end of a worker's socket. It never blocks, however large or partial a message."""

import asyncio
import socket
from collections import deque
from collections.abc import Callable, Generator

from photodrop.pool import wire

# What one turn of the loop may move, so that a flood from one worker cannot hold it.
CALLS_PER_TURN = 16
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
        self._gaps = self._parse()
        self._gap = next(self._gaps)
        self._open = True
        link.setblocking(False)
        self._loop.add_reader(link, self._read)

    def send(self, parts: wire.Parts) -> None:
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
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket.close()
            self._unsent.clear()
            self._gap.release()
            self._gaps.close()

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
            for _ in range(CALLS_PER_TURN):
                count = self._socket.recv_into(self._gap, min(len(self._gap), allowance))
                if not count:
                    raise EOFError
                if count < len(self._gap):
                    self._gap = self._gap[count:]
                else:
                    self._gap.release()  # a buffer still on loan would have to be copied
                    self._gap = next(self._gaps)
                if not (allowance := allowance - count):
                    break
        except BlockingIOError:
            return False
        except (EOFError, OSError, ValueError, MemoryError, OverflowError):  # ended, or garbled
            self.close()
            self._on_broken()
            return False
        return True

    def _parse(self) -> Generator[memoryview, None, None]:
        header = bytearray(wire.HEADER.size)
        while True:
            yield memoryview(header)
            message = wire.Message(header)
            for gap in message.gaps():
                yield gap[:]
            self._on_message(message)
            del message  # or an idle pool would keep its last results
