"""The command line. Each command imports what it needs when it runs, to start quickly."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from photodrop import __version__
from photodrop.cli.text import printable
from photodrop.cli.wiring import Stopped, make_config
from photodrop.ingest import opening
from photodrop.ingest.service import Unavailable
from photodrop.settings import CONFIG_VARIABLE, SettingsError, load_settings
from photodrop.store.errors import Refused

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

Drop = Annotated[
    str | None, typer.Argument(metavar="[DROP]", help="The folder that photos are dropped into.")
]
Out = Annotated[str | None, typer.Argument(metavar="[OUT]", help="The folder for the renditions.")]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help="A TOML settings file."),
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="The most workers at a time.")]
Listen = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The daemon's address.")]
Output = Annotated[str | None, typer.Option(metavar="OUT", help="The daemon's output folder.")]
Json = Annotated[bool, typer.Option("--json", help="Report as JSON.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"photodrop {__version__}")
        raise typer.Exit


@app.callback()
def photodrop(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Make upright, colour-correct, location-free renditions of the photos in a folder."""


@app.command(epilog="Example: photodrop run /srv/photos/drop /srv/photos/renditions")
def run(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    workers: Workers = None,
    listen: Listen = None,
) -> None:
    """Watch DROP, and keep renditions of its photos in OUT."""
    from photodrop.cli.run import run_daemon

    flags = {"drop": drop, "output": out, "workers.max": workers, "http.listen": listen}
    with _plain_errors():
        run_daemon(load_settings(config, flags))


@app.command(epilog="Example: photodrop once ~/Pictures ~/renditions --workers 2")
def once(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Bring OUT up to date with DROP, then exit."""
    from photodrop.cli.once import run_once

    flags = {"drop": drop, "output": out, "workers.max": workers}
    with _plain_errors():
        raise typer.Exit(run_once(load_settings(config, flags), as_json=as_json))


@app.command(epilog="Example: photodrop prune --output /srv/photos/renditions")
def prune(
    config: ConfigFile = None, listen: Listen = None, output: Output = None, as_json: Json = False
) -> None:
    """Confirm that the missing photos were deleted, and remove their renditions."""
    from photodrop.cli.prune import prune

    with _plain_errors():
        settings = load_settings(config, {"output": output, "http.listen": listen})
        pruned = prune(settings, ask_daemon=listen is not None)
    print(json.dumps({"pruned": pruned}) if as_json else f"{pruned} pruned")


@app.command(epilog="Example: photodrop relink /mnt/new-disk/photos /srv/photos/renditions")
def relink(drop: Drop = None, out: Out = None, config: ConfigFile = None) -> None:
    """Tell OUT that its photos are now in DROP. Nothing is rendered again or deleted."""
    with _plain_errors():
        folders = make_config(load_settings(config, {"drop": drop, "output": out}))
        opening.relink(folders)
    print(printable(f"{folders.output} now belongs to {folders.drop}"))


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        _fail(2, *str(error).split("\n"))
    except Refused as error:
        _fail(2, str(error))
    except Unavailable as error:
        _fail(1, str(error))
    except Stopped as stop:
        _fail(128 + stop.signal_number, "stopped; the next run carries on from here")


def _fail(status: int, *lines: str) -> NoReturn:
    for line in lines:
        print(f"photodrop: {printable(line)}", file=sys.stderr)
    raise typer.Exit(status)
