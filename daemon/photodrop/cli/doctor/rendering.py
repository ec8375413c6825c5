"""Checks the codecs and the resampler, and renders a test picture, all in a real worker."""

import asyncio
from functools import partial
from operator import call
from typing import Any

from photodrop.cli.doctor.finding import Finding
from photodrop.ingest.config import Config
from photodrop.ingest.job import prepare_worker, self_test
from photodrop.pool import WorkerPool

_EXTRAS = {"RAW": "raw", "JPEG XL": "jxl"}
_REINSTALL = "run pip install --force-reinstall . in the photodrop checkout"


def check_rendering(config: Config) -> list[Finding]:
    return asyncio.run(_check(config))


async def _check(config: Config) -> list[Finding]:
    findings = []
    pool: WorkerPool[Any, Any] = WorkerPool(
        call, initializer=partial(prepare_worker, 0), timeout_seconds=config.timeout_seconds
    )
    async with pool:
        try:
            codecs = await pool.submit(partial(self_test, "codecs"))
            findings += _judge_codecs(codecs)
            resampler = await pool.submit(partial(self_test, "resampler_name"))
            findings.append(Finding.ok("resampler", resampler))
            result = await pool.submit(partial(self_test, "render_test_picture", config.plan))
            findings.append(Finding.ok("test picture", result))
        except Exception as error:
            findings.append(Finding.fault("test picture", f"{error}", _REINSTALL))
    return findings


def _judge_codecs(codecs: dict[str, bool]) -> list[Finding]:
    findings = [Finding.ok("codecs", ", ".join(name for name, works in codecs.items() if works))]
    for name in (name for name, works in codecs.items() if not works):
        if extra := _EXTRAS.get(name):
            fix = f"if you have any, run pip install '.[{extra}]' in the photodrop checkout"
            findings.append(Finding.warning("codecs", f"{name} photos cannot be read", fix))
        else:
            findings.append(Finding.fault("codecs", f"{name} is missing", _REINSTALL))
    return findings
