"""The commands that change what is worked on: prioritize, cancel and retry."""

import json
from collections.abc import Sequence
from pathlib import Path

from photodrop.cli.targets import Target, known_as, roots_in
from photodrop.cli.text import printable
from photodrop.model.inputs import Command
from photodrop.model.transitions import COMMAND_STATES
from photodrop.store.errors import Refused


def send_command(target: Target, name: str, paths: Sequence[Path], *, as_json: bool) -> None:
    status = target.status()
    roots = roots_in(status)
    relative = [known_as(roots, path) for path in paths]
    command = Command.named(name, has_paths=bool(paths))
    assert command  # the command line asks for a path where one is needed
    changed, unknown = target.apply(name, command, relative)
    named = [str(roots.absolute(path)) for path in unknown]
    if paths and len(unknown) == len(paths):
        raise Refused(f"no photo is known at {', '.join(named)}")
    if as_json:
        print(json.dumps({command.past_tense: changed, "unknown": named}))
        return
    for path in named:
        print(printable(f"no photo is known at {path}"))
    why_none = "" if changed else f" (no photo is {' or '.join(COMMAND_STATES[command])} there)"
    print(f"{changed} {command.past_tense}{why_none}")
    if not paths and (cancelled := status["photos"]["cancelled"]):
        print(f"{cancelled} stay cancelled; to retry those, name them or their folder")
