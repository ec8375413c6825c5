"""Checks the codecs, the fast paths and the sandbox, and renders a test picture and video."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from photodrop.cli.doctor.finding import Finding
from photodrop.engine import Config, Monitor, Workers
from photodrop.jobs import Sandbox, sandbox_for, self_test
from photodrop.jobs.probe import fault_of
from photodrop.pool.isolation import Assignment
from photodrop.render.fast_paths import LOADED, FastPath, module_of, not_installed
from photodrop.render.plan import Plan

_EXTRAS = {"RAW": "raw", "JPEG XL": "jxl"}
_REINSTALL = "run pip install --force-reinstall . in the photodrop checkout"
_INSTALLING = {
    FastPath.SIMD: f"for several times the speed, {_REINSTALL}",
    FastPath.TURBOJPEG: "for quicker JPEGs, use the Pillow that pip installs, on a 64-bit system",
    FastPath.FFMPEG: f"for HEIC in half the time, {_REINSTALL}",
}


def check_rendering(config: Config) -> list[Finding]:
    paths = {path: _judge_fast_path(path, config) for path in FastPath}
    without = frozenset(path for path, (is_used, _) in paths.items() if not is_used)
    plan = replace(config.policy.plan, without=without)
    findings = [finding for _, finding in paths.values()]
    findings.append(_judge_sandbox(sandbox_for(config.pool.sandbox)))
    return findings + asyncio.run(_check_in_worker(plan, config))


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


def _judge_sandbox(sandbox: Sandbox) -> Finding:
    if sandbox.mode == "off":
        detail = "off, so a crafted photo could do all that this user can"
        return Finding.warning("sandbox", detail, 'set workers.sandbox to "auto"')
    if sandbox.shortfall is None:
        return Finding.ok("sandbox", "workers are confined by Landlock and seccomp")
    report = Finding.fault if sandbox.mode == "required" else Finding.warning
    fix = "use Linux 5.13 or later with Landlock on, and see docs/security.md for containers"
    return report("sandbox", sandbox.shortfall, fix)


async def _check_in_worker(plan: Plan, config: Config) -> list[Finding]:
    findings = []

    def task(*arguments: Any) -> Assignment:
        return Assignment(partial(self_test, *arguments), [], lambda reply: reply, 0)

    workers = Workers(Monitor(), config.roots)
    async with workers.open_pool(config.pool) as pool:
        try:
            findings += _judge_codecs(await pool.submit(task("codecs")))
            result = await pool.submit(task("render_test_picture", plan))
            findings.append(Finding.ok("test picture", result))
        except Exception as error:
            findings.append(Finding.fault("test picture", f"{error}", _REINSTALL))
        if not config.policy.renders_videos:
            findings.append(Finding.ok("videos", "turned off by watch.videos"))
        elif fault := await workers.probe.ffmpeg_fault():
            fix = f"they are ignored; {_REINSTALL}, or set watch.videos = false"
            findings.append(Finding.warning("videos", f"FFmpeg cannot be used, as {fault}", fix))
        else:
            try:
                findings.append(Finding.ok("videos", await pool.submit(task("render_test_video"))))
            except Exception as error:
                findings.append(Finding.fault("videos", f"{error}", _REINSTALL))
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
