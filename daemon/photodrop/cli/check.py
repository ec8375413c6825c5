"""`photodrop config --check`: refuses wrong settings, and warns of what they name that is absent.

A warning leaves the exit status 0. The service runs this before each reload, and a disk that is
offline must not keep new settings from the other folders.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from photodrop.cli.doctor.finding import Verdict
from photodrop.cli.doctor.hooks import check_hooks
from photodrop.cli.text import printable
from photodrop.cli.wiring import make_config
from photodrop.engine import Config, answers_within
from photodrop.settings import Settings

_ANSWER_SECONDS = 3


def check_settings(settings: Settings) -> None:
    """Raises `SettingsError`."""
    warnings = [*_absent_folders(make_config(settings))]
    faults = (each for each in check_hooks(settings) if each.verdict is Verdict.FAULT)
    warnings += [f"{fault.check}: {fault.detail}; {fault.fix}" for fault in faults]
    for warning in warnings:
        print(f"photodrop: warning: {printable(warning)}", file=sys.stderr)


def _absent_folders(config: Config) -> Iterator[str]:
    roots = config.roots
    needed = {r.path: roots.title(r) for r in roots.by_prefix.values() if not r.is_removable}
    # photodrop creates the output folder, but never its parent.
    needed.setdefault(config.output.parent, f"the output's parent folder {config.output.parent}")
    answers = answers_within(_ANSWER_SECONDS, _fault_of, [*needed])  # a mount may hang
    for folder, title in needed.items():
        if fault := answers.get(folder, "is not answering; check the server that it is on"):
            yield f"{title} {fault}"


def _fault_of(folder: Path) -> str | None:
    try:
        os.stat(f"{folder}/")  # with the slash, a file is an error too
    except FileNotFoundError:
        return "does not exist; correct the path, create the folder, or mount its disk"
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    return None
