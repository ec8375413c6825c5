"""Checks that each hook's program can be run. It runs none, and calls no URL."""

import os
import shutil
from collections.abc import Iterator

from photodrop.cli.doctor.finding import Finding
from photodrop.cli.wiring import make_hooks
from photodrop.settings import Settings


def check_hooks(settings: Settings) -> Iterator[Finding]:
    for hook in make_hooks(settings):
        if hook.command:
            yield _check_program(hook.name, hook.command[0])


def _check_program(hook: str, program: str) -> Finding:
    if found := shutil.which(program):
        return Finding.ok(hook, f"its program {found} can be run")
    if "/" in program and os.path.isfile(program):
        detail = f"its program {program} is not executable for this user"
        return Finding.fault(hook, detail, f"run chmod a+rx on {program}")
    fix = "install it, or give its full path as the first item of the hook's command"
    if " " in program:
        fix = 'give each argument as an item of its own: command = ["program", "argument"]'
    return Finding.fault(hook, f"its program {program} was not found", fix)
