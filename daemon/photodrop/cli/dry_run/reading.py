"""Has real workers read photos for the dry run. As ever, they write nothing."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call

from photodrop.formats.sniff import Format
from photodrop.ingest import memory
from photodrop.ingest.board import Board
from photodrop.ingest.config import Config
from photodrop.ingest.job import prepare_worker, run_job
from photodrop.ingest.orders import Finding, Order, Outcome
from photodrop.ingest.service import Unavailable
from photodrop.ingest.trials import Trials, unwanted_for
from photodrop.pool import WorkerBootError, WorkerDied, WorkerPool
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.watch.signature import Signature


class Readers:
    def __init__(self, config: Config) -> None:
        shares = memory.share_out(config.memory_budget, config.max_workers)
        self._config = config
        self._grant = shares.usual_grant
        self._trials = Trials(Board())
        self._places = asyncio.Semaphore(config.max_workers)
        self.pool: WorkerPool[Callable[[], Outcome], Outcome] = WorkerPool(
            call,
            initializer=partial(prepare_worker, shares.kept_by_worker),
            max_workers=config.max_workers,
            timeout_seconds=config.timeout_seconds,
            memory_budget=shares.for_jobs,
        )

    async def render(self, path: str, signature: Signature) -> Outcome:
        plan = self._config.plan
        without = await self._trials.to_avoid(unwanted_for(path, plan))
        return await self._run(path, signature, replace(plan, without=without))

    async def examine(self, path: str, signature: Signature, kind: str) -> Outcome:
        """Its hash, whether it is whole, and what its header says."""
        # Only its decoder can tell a JPEG that is cut from one that merely lacks its end marker.
        trial = (RenditionSpec("trial", (8, 8)),) if kind == Format.JPEG else ()
        return await self._run(path, signature, replace(self._config.plan, renditions=trial))

    async def _run(self, path: str, signature: Signature, plan: Plan) -> Outcome:
        config = self._config
        root, rest = config.roots.split(path)
        order = Order(
            root=str(config.roots.by_name[root]),
            path=rest,
            plan=plan,
            max_file_size=config.max_file_size,
            granted_bytes=self._grant,
            threads=1,
            trust_lease=False,
            quiet_as=signature,
            known_digest=None,
            stale=(),
            hash_only=False,
        )
        async with self._places:
            while (outcome := await self._submit(order)).finding is Finding.COSTLY:
                order = replace(order, granted_bytes=outcome.cost)
        return outcome

    async def _submit(self, order: Order) -> Outcome:
        try:
            return await self.pool.submit(partial(run_job, order), cost=order.granted_bytes)
        except WorkerDied as error:
            return Outcome(Finding.WORKER_LOST, reason=str(error))
        except WorkerBootError as error:
            raise Unavailable(str(error)) from error
