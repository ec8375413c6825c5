"""Checks the codecs and the fast paths, and renders a test picture in a real worker."""

import asyncio
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

from photodrop.cli.doctor.finding import Finding
from photodrop.engine import Config
from photodrop.jobs import prepare_worker, self_test
from photodrop.jobs.probe import fault_of
from photodrop.pool.pool import WorkerPool
from photodrop.render.fast_paths import LOADED, FastPath, module_of, not_installed
from photodrop.render.plan import Plan

_EXTRAS = {"RAW": "raw", "JPEG XL": "jxl"}
_REINSTALL = "run pip install --force-reinstall . in the photodrop checkout"
_INSTALLING = {
    FastPath.SIMD: f"for several times the speed, {_REINSTALL}",
    FastPath.TURBOJPEG: "for quicker JPEGs, install the package libturbojpeg0 or libjpeg-turbo",
    FastPath.FFMPEG: "for HEIC in half the time, run pip install '.[ffmpeg]' in the checkout",
}


def check_rendering(config: Config) -> list[Finding]:
    paths = {path: _judge_fast_path(path, config) for path in FastPath}
    without = frozenset(path for path, (is_used, _) in paths.items() if not is_used)
    plan = replace(config.policy.plan, without=without)
    check = _check_in_worker(plan, config.pool.timeout_seconds)
    return [finding for _, finding in paths.values()] + asyncio.run(check)


def _judge_fast_path(path: FastPath, config: Config) -> tuple[bool, Finding]:
    """With whether it is in use."""
    check = f"fast path {path}"
    if path in config.policy.plan.without:
        return False, Finding.ok(check, f"turned off by fast_paths.{path}")
    if path in not_installed():
        return False, Finding.ok(check, f"not installed; {_INSTALLING[path]}")
    if path not in LOADED:
        return True, Finding.ok(check, "in use")
    if fault := fault_of(path):
        fix = f"photos are rendered without it; fast_paths.{path} = false stops it being tried"
        return False, Finding.warning(check, f"passed over, as {fault}", fix)
    return True, Finding.ok(check, f"in use, through {module_of(path)}")


async def _check_in_worker(plan: Plan, timeout_seconds: float) -> list[Finding]:
    findings = []
    pool: WorkerPool[Any, Any] = WorkerPool(
        call, initializer=partial(prepare_worker, 0), timeout_seconds=timeout_seconds
    )
    async with pool:
        try:
            codecs = await pool.submit(partial(self_test, "codecs"))
            findings += _judge_codecs(codecs)
            result = await pool.submit(partial(self_test, "render_test_picture", plan))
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
