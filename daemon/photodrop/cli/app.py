"""The command line. Each command imports what it needs when it runs, to start quickly."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, NoReturn

import typer

from photodrop import __version__, engine
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.text import printable
from photodrop.cli.wiring import Stopped, make_config
from photodrop.settings import CONFIG_VARIABLE
from photodrop.settings.values import SettingsError
from photodrop.store.errors import Refused, Unavailable

if TYPE_CHECKING:
    from photodrop.cli.targets import Target

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    epilog="Example: photodrop run ~/Pictures ~/renditions, and from another shell, "
    "photodrop status --watch",
)

Drop = Annotated[
    str | None, typer.Argument(metavar="[DROP]", help="The folder that photos are dropped into.")
]
Out = Annotated[str | None, typer.Argument(metavar="[OUT]", help="The folder for the renditions.")]
_PATHS_HELP = "Photos or folders: absolute, or relative to where you are."
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help=_PATHS_HELP, readable=False)]
SomePaths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help=_PATHS_HELP, readable=False)
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        envvar=CONFIG_VARIABLE,
        help="A TOML settings file.",
        readable=False,
    ),
]
WorkersOption = Annotated[int | None, typer.Option(metavar="N", help="The most workers at a time.")]
LibraryOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Move the originals into this dated library.")
]
CopyOption = Annotated[
    bool, typer.Option("--copy", help="Copy them into the library, and leave DROP as it is.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Say what it would do, and write nothing.")
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Lend rendering to this Dask scheduler.")
]
ListenOption = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="The daemon's address.")
]
OutputOption = Annotated[
    str | None, typer.Option(metavar="OUT", help="The daemon's output folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
WatchOption = Annotated[bool, typer.Option("--watch", help="Report every second.")]
CheckOption = Annotated[bool, typer.Option("--check", help="Only say what is wrong.")]


class CommonOptions(NamedTuple):
    """Of every command that acts on a daemon or, while that is stopped, on its catalog."""

    config: ConfigFile = None
    listen: ListenOption = None
    output: OutputOption = None
    as_json: JsonOption = False

    def load(self, *, needs_token: bool = True) -> LayeredSettings:
        flags = {"output": self.output, "http.listen": self.listen}
        return LayeredSettings(self.config, flags, needs_token=needs_token)

    def target(self) -> "Target":
        from photodrop.cli.targets import find_target

        return find_target(self.load().settings, has_address=self.listen is not None)


def _daemon_command(example: str) -> Callable[[Callable[..., None]], None]:
    """Registers a command whose first parameter is `CommonOptions`."""

    def register(command: Callable[..., None]) -> None:
        @wraps(command)
        def call(**given: Any) -> None:
            command(CommonOptions(*map(given.pop, CommonOptions._fields)), **given)

        # Typer reads the options from the signature, so each field has to be a parameter there.
        _, *own = signature(command).parameters.values()
        parameters = [*signature(CommonOptions).parameters.values(), *own]
        call.__signature__ = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
        app.command(epilog=f"Example: photodrop {example}")(call)

    return register


def _library_flags(library: str | None, copy: bool) -> dict[str, Any]:
    return {"library.path": library, "library.mode": "copy" if copy else None}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"photodrop {__version__}")
        raise typer.Exit


@app.callback()
def photodrop(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Make upright, colour-correct, location-free renditions of the photos in a folder."""
    context.with_resource(_plain_errors())  # around whichever command follows


@app.command(epilog="Example: photodrop run /srv/photos/drop /srv/photos/renditions")
def run(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    workers: WorkersOption = None,
    listen: ListenOption = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
    cluster: ClusterOption = None,
) -> None:
    """Watch DROP, and keep renditions of its photos in OUT."""
    from photodrop.cli.run import run_daemon

    flags = {"drop": drop, "output": out, "workers.max": workers, "http.listen": listen}
    run_daemon(
        partial(
            LayeredSettings,
            config,
            flags | _library_flags(library, copy) | {"cluster.address": cluster},
        )
    )


@app.command(epilog="Example: photodrop once ~/Pictures ~/renditions --workers 2")
def once(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    workers: WorkersOption = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
    cluster: ClusterOption = None,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Bring OUT up to date with DROP, then exit."""
    from photodrop.cli.once import run_once

    flags = {"drop": drop, "output": out, "workers.max": workers} | _library_flags(library, copy)
    settings = LayeredSettings(config, flags | {"cluster.address": cluster}).settings
    if not dry_run:
        raise typer.Exit(run_once(settings, as_json=as_json))
    from photodrop.cli.dry_run import dry_run as report

    report(settings, as_json=as_json)


@_daemon_command("status --watch")
def status(options: CommonOptions, watch: WatchOption = False) -> None:
    """Show the backlog, the rate, the time left and any warnings."""
    from photodrop.cli.reports import show_status, watch_status

    if watch:
        with suppress(KeyboardInterrupt):
            watch_status(options.target, as_json=options.as_json)
    else:
        show_status(options.target().status(), as_json=options.as_json)


@_daemon_command("failed --config /etc/photodrop.toml")
def failed(options: CommonOptions) -> None:
    """List the failed, incomplete and held files, each with its reason and what to do."""
    from photodrop.cli.reports import show_failed

    show_failed(options.target(), as_json=options.as_json)


@_daemon_command("history /srv/photos/library/2024")
def history(
    options: CommonOptions,
    path: Annotated[
        Path | None,
        typer.Argument(help="A file or folder of the inbox or the library.", readable=False),
    ] = None,
) -> None:
    """Show where each filed original came from, and where it went."""
    from photodrop.cli.reports import show_history

    show_history(options.target(), path, as_json=options.as_json)


@_daemon_command("prioritize /srv/photos/drop/wedding")
def prioritize(options: CommonOptions, paths: Paths) -> None:
    """Render these waiting photos before the others."""
    from photodrop.cli.steering import send_command

    send_command(options.target(), "prioritize", paths, as_json=options.as_json)


@_daemon_command("cancel scans/ IMG_1.JPG")
def cancel(options: CommonOptions, paths: Paths) -> None:
    """Take these photos off the backlog, until they change or are retried."""
    from photodrop.cli.steering import send_command

    send_command(options.target(), "cancel", paths, as_json=options.as_json)


@_daemon_command("retry scans/")
def retry(options: CommonOptions, paths: SomePaths = None) -> None:
    """Try these failed, incomplete, cancelled or held files again; with no PATH, the failed.

    It also imports again what was deleted from the library, and accepts what verify calls damage.
    """
    from photodrop.cli.steering import send_command

    send_command(options.target(), "retry", paths or [], as_json=options.as_json)


@_daemon_command("refile --dry-run --config /etc/photodrop.toml")
def refile(options: CommonOptions, paths: SomePaths = None, dry_run: DryRunOption = False) -> None:
    """Move what photodrop has filed to where the present templates and dates would put it."""
    from photodrop.cli import upkeep

    target = options.target()
    raise typer.Exit(
        upkeep.refile(target, paths or [], is_dry_run=dry_run, as_json=options.as_json)
    )


@_daemon_command("verify /srv/photos/library/2019")
def verify(options: CommonOptions, paths: SomePaths = None) -> None:
    """Read the originals again, and report those that are damaged. It changes none of them."""
    from photodrop.cli import upkeep

    raise typer.Exit(upkeep.verify(options.target(), paths or [], as_json=options.as_json))


@_daemon_command("export /srv/photos/library/2024 --since 2024-07 --to holiday.zip --max-size 20MB")
def export(
    options: CommonOptions,
    to: Annotated[
        Path, typer.Option(metavar="FOLDER|FILE.zip", help="Where they go.", readable=False)
    ],
    paths: SomePaths = None,
    rendition: Annotated[str, typer.Option(metavar="NAME", help="By default, high.")] = "",
    since: Annotated[
        str, typer.Option(metavar="DATE", help="Taken on or after 2024-06-30, say.")
    ] = "",
    until: Annotated[str, typer.Option(metavar="DATE", help="Taken on or before it.")] = "",
    min_rating: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=5, help="With at least this many stars.")
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Shrink the pictures until all fit in this.")
    ] = None,
) -> None:
    """Copy renditions to a folder or a zip, making any that are missing. It overwrites nothing."""
    from photodrop.cli.export import export as run_export
    from photodrop.model.export import ExportQuery

    query = ExportQuery((), rendition, since, until, min_rating)
    target = options.target()
    raise typer.Exit(run_export(target, paths or [], to, query, max_size, as_json=options.as_json))


@_daemon_command("hooks --replay")
def hooks(
    options: CommonOptions,
    replay: Annotated[bool, typer.Option("--replay", help="Send them again.")] = False,
) -> None:
    """List the hooks' calls that were given up, and say how far behind each hook is."""
    from photodrop.cli.hook_calls import show_hooks

    show_hooks(options.target(), replay=replay, as_json=options.as_json)


@_daemon_command("pause")
def pause(options: CommonOptions) -> None:
    """Start no more jobs until resume, even after a restart. New photos join the backlog."""
    options.target().pause(True)
    print(json.dumps({"paused": True}) if options.as_json else "paused")


@_daemon_command("resume")
def resume(options: CommonOptions) -> None:
    """End a pause."""
    options.target().pause(False)
    print(json.dumps({"paused": False}) if options.as_json else "resumed")


@_daemon_command("prune --output /srv/photos/renditions")
def prune(options: CommonOptions) -> None:
    """Confirm that the missing photos were deleted, and remove their renditions."""
    pruned = options.target().prune()
    print(json.dumps({"pruned": pruned}) if options.as_json else f"{pruned} pruned")


@app.command(epilog="Example: photodrop relink /mnt/new-disk/photos /srv/photos/renditions")
def relink(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
) -> None:
    """Tell OUT that its photos are now in DROP. Nothing is rendered again or deleted."""
    flags = {"drop": drop, "output": out} | _library_flags(library, copy)
    folders = make_config(LayeredSettings(config, flags).settings)
    engine.relink(folders)
    paths = ", ".join(str(root.path) for root in folders.roots.sources)
    print(printable(f"{folders.output} now belongs to {paths}"))


@_daemon_command("config --config /etc/photodrop.toml")
def config(options: CommonOptions, check: CheckOption = False) -> None:
    """Show each setting's value and where it came from: the given ones, or else the daemon's."""
    from photodrop.cli.reports import settings_in_effect, show_config

    layered = options.load(needs_token=not check)
    if check:
        make_config(layered.settings)
    else:
        settings = settings_in_effect(layered, has_address=bool(options.listen))
        show_config(settings, as_json=options.as_json)


@app.command(epilog="Example: sudo -u photodrop photodrop doctor --config /etc/photodrop.toml")
def doctor(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    listen: ListenOption = None,
    output: OutputOption = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, the folders and the codecs, and say how to fix each fault."""
    from photodrop.cli.doctor import run_doctor

    logging.getLogger("photodrop.pool").disabled = True  # the report says why no worker starts
    flags = {"drop": drop, "output": out or output, "http.listen": listen}
    flags |= _library_flags(library, copy)
    raise typer.Exit(
        run_doctor(partial(LayeredSettings, config, flags, needs_token=False), as_json=as_json)
    )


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
