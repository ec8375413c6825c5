"""The way from the loop, or from another thread, to the objects that run on the writer's thread."""

import asyncio
from collections.abc import Callable

from photodrop.engine.concurrency import Arguments, SerialThread, Value
from photodrop.engine.monitor import Monitor
from photodrop.engine.writer import CatalogWriter
from photodrop.model.health import Trouble
from photodrop.store.errors import OutputUnwritable


class WriterThread:
    def __init__(self, writer: CatalogWriter, thread: SerialThread, monitor: Monitor) -> None:
        self.writer = writer  # its methods are for passing to `call`
        self.write_fault: OutputUnwritable | None = None
        self._thread = thread
        self._monitor = monitor
        self._loop = asyncio.get_running_loop()

    async def call(self, function: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
        """Run it and commit. Its messages reach the loop before this returns.

        An unwritable output is both reported and raised.
        """
        return await self._thread.run(self._transact, function, *arguments)

    def call_blocking(
        self, function: Callable[[*Arguments], Value], *arguments: *Arguments
    ) -> Value:
        """As `call`, from another thread."""
        return self._thread.submit(lambda: self._transact(function, *arguments)).result()

    def _transact(self, function: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
        try:
            value = function(*arguments)
            self.writer.transaction.commit()
        except BaseException as error:
            self.writer.transaction.rollback()
            if isinstance(error, OutputUnwritable):
                self._loop.call_soon_threadsafe(self._report, error)
            raise
        return value

    def _report(self, fault: OutputUnwritable) -> None:
        self.write_fault = fault.with_traceback(None)
        self._monitor.report(Trouble.OUTPUT_UNWRITABLE, str(fault))
