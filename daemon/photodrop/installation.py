"""Gives the command that adds a package to this installation of photodrop, however it was made.

photodrop is not on PyPI, where anyone could take its name. So no command here fetches it by name:
each names the dependencies themselves, or the place that photodrop was installed from.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

_MODULE_OF_EXTRA = {"raw": "rawpy", "jxl": "pillow_jxl", "cluster": "distributed"}
# The file that each of these leaves at the top of its virtual environment.
_CONTAINER, _PIPX, _UV_TOOL = "container-image", "pipx_metadata.json", "uv-receipt.toml"
_GLOBAL_PIPX = "/opt/pipx"


def how_to_add(*extras: str) -> str:
    """Words such as "run pipx inject ...", with which a sentence can end."""
    if _has(_CONTAINER):
        return _rebuild(f"--build-arg EXTRAS={_with_present(*extras)}")
    if _has(_UV_TOOL) and (source := _source(_with_present(*extras))):
        return _run("uv", "tool", "install", *source)
    markers = [f"extra == '{extra}'" for extra in extras]
    return _install([requirement for requirement, marker in _requirements() if marker in markers])


def how_to_reinstall(*packages: str) -> str:
    """The same for dependencies that are missing or broken, at versions that photodrop accepts."""
    if _has(_CONTAINER):
        return _rebuild(f"--no-cache --build-arg EXTRAS={_with_present()}")
    bounded = {_name_in(requirement): requirement for requirement, _ in _requirements()}
    return _install([bounded[package] for package in packages], is_forced=True)


def _with_present(*extras: str) -> str:
    """An image and a uv tool are made anew, and lose any extra that is not named again."""
    present = {extra for extra, module in _MODULE_OF_EXTRA.items() if find_spec(module)}
    return ",".join(sorted({*extras, *present}))


def _rebuild(options: str) -> str:
    command = f"docker compose build {options} && docker compose up -d"
    return f"go to the folder with photodrop's compose.yaml, and run {command}"


def _install(requirements: Sequence[str], *, is_forced: bool = False) -> str:
    if _has(_PIPX):
        options = ["--global"] if Path(sys.prefix).is_relative_to(_GLOBAL_PIPX) else []
        options += ["--force"] if is_forced else []
        return _run("pipx", "inject", *options, Path(sys.prefix).name, *requirements)
    options = ["--force-reinstall"] if is_forced else []
    if (metadata.distribution("photodrop").read_text("INSTALLER") or "").strip() == "uv":
        return _run("uv", "pip", "install", "--python", sys.executable, *options, *requirements)
    return _run(sys.executable, "-m", "pip", "install", *options, *requirements)


def _source(extras: str) -> list[str] | None:
    """An installer's arguments for the place that photodrop came from, unless that has gone."""
    origin = json.loads(metadata.distribution("photodrop").read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if not url or (url.startswith("file://") and not os.path.exists(unquote(urlsplit(url).path))):
        return None
    if repository := origin.get("vcs_info"):
        revision = repository.get("requested_revision")
        url = f"{repository['vcs']}+{url}" + (f"@{revision}" if revision else "")
    options = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
    return [*options, f"photodrop[{extras}] @ {url}"]


def _requirements() -> list[tuple[str, str]]:
    """Each dependency with its bounds, and the condition under which it is installed."""
    parts = (line.partition(";") for line in metadata.requires("photodrop") or ())
    return [(requirement.strip(), marker.strip()) for requirement, _, marker in parts]


def _name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _has(file: str) -> bool:
    return os.path.exists(Path(sys.prefix, file))


def _run(*command: str) -> str:
    is_root_at_the_prompt = os.geteuid() == 0 and "SUDO_USER" not in os.environ
    needs_sudo = os.stat(sys.prefix).st_uid == 0 and not is_root_at_the_prompt
    return f"run {'sudo ' if needs_sudo else ''}{shlex.join(command)}"
