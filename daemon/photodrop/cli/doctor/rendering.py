"""Checks the codecs, the fast paths and the sandbox, and renders a test picture and video."""

import asyncio
import platform
from dataclasses import replace
from functools import partial
from typing import Any

from photodrop.cli.doctor.finding import Finding
from photodrop.engine import Config, Monitor, Workers
from photodrop.installation import how_to_add, how_to_reinstall
from photodrop.jobs import Sandbox, sandbox_for, self_test
from photodrop.jobs.probe import fault_of
from photodrop.pool.isolation import Assignment
from photodrop.render.fast_paths import LOADED, FastPath, module_of, not_installed
from photodrop.render.plan import Plan

_EXTRAS = {"RAW": "raw", "JPEG XL": "jxl"}
_RESAMPLER = "cykooz-resizer" if platform.machine() == "x86_64" else "pic-scale"
_PICTURE_CODECS = "pillow", "pillow-heif"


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
        return False, Finding.ok(check, f"not installed; {_how_to_install(path)}")
    if path not in LOADED:
        return True, Finding.ok(check, "in use")
    if fault := fault_of(path):
        fix = (
            "none is needed, as photos are rendered without it; to stop it being tried, set "
            f"fast_paths.{path} = false"
        )
        return False, Finding.warning(check, f"not used, because {fault}", fix)
    return True, Finding.ok(check, f"in use, through {module_of(path)}")


def _how_to_install(path: FastPath) -> str:
    if path is FastPath.SIMD:
        return f"for several times the speed, {how_to_reinstall(_RESAMPLER)}"
    if path is FastPath.FFMPEG:
        return f"for HEIC in half the time, {how_to_reinstall('av')}"
    return "for quicker JPEGs, use the Pillow that pip installs, on a 64-bit system"


def _judge_sandbox(sandbox: Sandbox) -> Finding:
    if sandbox.mode == "off":
        detail = "off, so a malicious photo could do anything that this user can"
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
            findings.append(
                Finding.fault("test picture", f"{error}", how_to_reinstall(*_PICTURE_CODECS))
            )
        if not config.policy.renders_videos:
            findings.append(Finding.ok("videos", "turned off by watch.videos"))
        elif fault := await workers.probe.ffmpeg_fault():
            fix = f"set watch.videos = false or, to have them rendered, {how_to_reinstall('av')}"
            findings.append(
                Finding.warning(
                    "videos", f"they are ignored, because FFmpeg cannot be used: {fault}", fix
                )
            )
        else:
            try:
                findings.append(Finding.ok("videos", await pool.submit(task("render_test_video"))))
            except Exception as error:
                findings.append(Finding.fault("videos", f"{error}", how_to_reinstall("av")))
    return findings


def _judge_codecs(codecs: dict[str, bool]) -> list[Finding]:
    findings = [Finding.ok("codecs", ", ".join(name for name, works in codecs.items() if works))]
    missing = [name for name, works in codecs.items() if not works]
    # One command for all of them: a uv tool or an image keeps only what its last command named.
    if optional := [name for name in missing if name in _EXTRAS]:
        detail = f"{' and '.join(optional)} photos cannot be read"
        fix = f"if you have any, {how_to_add(*(_EXTRAS[name] for name in optional))}"
        findings.append(Finding.warning("codecs", detail, fix))
    for name in missing:
        if name not in _EXTRAS:
            findings.append(
                Finding.fault("codecs", f"{name} is missing", how_to_reinstall(*_PICTURE_CODECS))
            )
    return findings
