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

        def transact() -> Value:
            try:
                value = function(*arguments)
                self.writer.transaction.commit()
            except BaseException:
                self.writer.transaction.rollback()
                raise
            return value

        try:
            return await self._thread.run(transact)
        except OutputUnwritable as fault:
            self.write_fault = fault.with_traceback(None)
            self._monitor.report(Trouble.OUTPUT_UNWRITABLE, str(fault))
            raise

    def call_blocking(
        self, function: Callable[[*Arguments], Value], *arguments: *Arguments
    ) -> Value:
        call = self.call(function, *arguments)
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()
