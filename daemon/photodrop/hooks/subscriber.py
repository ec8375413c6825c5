"""Keeps a caller running for each hook of the settings."""

import asyncio
from collections.abc import Sequence

from photodrop.engine import Engine
from photodrop.hooks.caller import Caller
from photodrop.hooks.hook import Hook


class Hooks:
    def __init__(self, engine: Engine, hooks: Sequence[Hook]) -> None:
        self._engine = engine
        self._callers = [Caller(hook, engine) for hook in hooks]

    async def change_to(self, hooks: Sequence[Hook]) -> None:
        """A hook that has changed is stopped, and the call that it was making is made again."""
        kept = {caller.hook: caller for caller in self._callers if caller.hook in hooks}
        await asyncio.gather(*(each.close() for each in self._callers if each.hook not in kept))
        self._callers = [kept.get(hook) or Caller(hook, self._engine) for hook in hooks]
        for caller, hook in zip(self._callers, hooks, strict=True):
            caller.hook = hook  # its place in the settings is its name

    async def finish(self) -> None:
        await asyncio.gather(*(caller.finish() for caller in self._callers))

    async def close(self) -> None:
        await self.change_to([])
