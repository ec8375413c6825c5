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
from photodrop.cli.help import PlainCommand, example
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.lean_imports import import_aiohttp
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
    rich_markup_mode=None,
    epilog=example(
        "photodrop run ~/Pictures ~/renditions",
        "photodrop status --watch    # in another terminal",
        "photodrop run --help        # more about one command",
    ),
)

Drop = Annotated[
    str | None, typer.Argument(metavar="DROP", help="The drop folder, which holds your photos.")
]
Out = Annotated[
    str | None,
    typer.Argument(
        metavar="OUT", help="The output folder, for the renditions: the photos' smaller copies."
    ),
]
_PATHS_HELP = "A photo or a folder. A relative path starts from the current folder."
Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help=_PATHS_HELP, readable=False)]
SomePaths = Annotated[
    list[Path] | None, typer.Argument(metavar="PATH", help=_PATHS_HELP, readable=False)
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        envvar=CONFIG_VARIABLE,
        help=f"The settings file, in TOML. The variable {CONFIG_VARIABLE} can name it too.",
        readable=False,
    ),
]
WorkersOption = Annotated[
    int | None, typer.Option(metavar="N", help="Work on at most this many photos at a time.")
]
LibraryOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The library: a folder that the originals are moved into, sorted by date.",
    ),
]
CopyOption = Annotated[
    bool,
    typer.Option("--copy", help="Copy the originals into the library, and leave DROP as it is."),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")
]
ClusterOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Share the work with other machines, through this Dask scheduler."
    ),
]
ServeOption = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT", help="Serve the web page at this address. Default: 127.0.0.1:8470."
    ),
]
ListenOption = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="The address of the daemon, which is the running photodrop. Default: 127.0.0.1:8470.",
    ),
]
OutputOption = Annotated[
    str | None, typer.Option(metavar="OUT", help="Find the daemon by its output folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
WatchOption = Annotated[
    bool, typer.Option("--watch", help="Report again every second, until Ctrl-C.")
]
CheckOption = Annotated[
    bool,
    typer.Option(
        "--check",
        help="Print only what is wrong. A wrong setting gives exit status 2. A folder or a hook's "
        "program that is not there is only a warning, as its disk may be offline.",
    ),
]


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

        return find_target(self.load(), has_address=self.listen is not None)


def _daemon_command(arguments: str) -> Callable[[Callable[..., None]], None]:
    """Registers a command whose first parameter is `CommonOptions`."""

    def register(command: Callable[..., None]) -> None:
        @wraps(command)
        def call(**given: Any) -> None:
            command(CommonOptions(*map(given.pop, CommonOptions._fields)), **given)

        # Typer reads the options from the signature, so each field has to be a parameter there.
        _, *own = signature(command).parameters.values()
        parameters = [*signature(CommonOptions).parameters.values(), *own]
        call.__signature__ = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
        app.command(cls=PlainCommand, epilog=example(f"photodrop {arguments}"))(call)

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
    """Make thumbnails and screen-sized copies of the photos and videos in a folder.

    These copies are called renditions. They are upright, have the right colours, and do not reveal
    where a photo was taken. The originals are never changed.
    """
    context.with_resource(_plain_errors())  # around whichever command follows


@app.command(
    cls=PlainCommand, epilog=example("photodrop run /srv/photos/drop /srv/photos/renditions")
)
def run(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    workers: WorkersOption = None,
    listen: ServeOption = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
    cluster: ClusterOption = None,
) -> None:
    """Watch a folder, and make renditions as photos arrive.

    This is the daemon: it runs until it is stopped, keeps OUT up to date with DROP, and serves a
    web page that shows the photos. OUT has to be new or empty the first time. A settings file can
    name both folders instead.
    """
    import_aiohttp()
    from photodrop.cli.run import run_daemon

    flags = {"drop": drop, "output": out, "workers.max": workers, "http.listen": listen}
    run_daemon(
        partial(
            LayeredSettings,
            config,
            flags | _library_flags(library, copy) | {"cluster.address": cluster},
        )
    )


@app.command(cls=PlainCommand, epilog=example("photodrop once ~/Pictures ~/renditions --workers 2"))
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
    """Make the renditions that are missing, then exit.

    It brings OUT up to date with DROP, and prints a summary. OUT has to be new or empty the first
    time. A settings file can name both folders instead.
    """
    from photodrop.cli.once import run_once

    flags = {"drop": drop, "output": out, "workers.max": workers} | _library_flags(library, copy)
    settings = LayeredSettings(config, flags | {"cluster.address": cluster}).settings
    if not dry_run:
        raise typer.Exit(run_once(settings, as_json=as_json))
    from photodrop.cli.dry_run import dry_run as report

    report(settings, as_json=as_json)


@_daemon_command("status --watch")
def status(options: CommonOptions, watch: WatchOption = False) -> None:
    """Show what is waiting, the time left and any warnings.

    The backlog is the number of photos that have yet to be rendered. With no options, this asks the
    daemon at the default address, and then the service that /etc/photodrop.toml describes. With
    --config or --output, it also works while the daemon is stopped.
    """
    from photodrop.cli.interrupts import interruptible
    from photodrop.cli.reports import show_status, watch_status

    if watch:
        with suppress(KeyboardInterrupt), interruptible():
            watch_status(options.target, as_json=options.as_json)
    else:
        show_status(options.target().status(), as_json=options.as_json)


@_daemon_command("failed --config /etc/photodrop.toml")
def failed(options: CommonOptions) -> None:
    """List the files that have a problem, and what to do.

    A failed file could not be rendered. An incomplete file has not been copied in full. A held file
    could not be moved into the library, and stays where it was dropped.
    """
    from photodrop.cli.reports import show_failed

    show_failed(options.target(), as_json=options.as_json)


@_daemon_command("history /srv/photos/library/2024")
def history(
    options: CommonOptions,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="Only this file or folder, by its old path or its path in the library.",
            readable=False,
        ),
    ] = None,
) -> None:
    """Show where each original in the library came from.

    Each line gives the time at which an original was filed, its old path and its new one.
    """
    from photodrop.cli.reports import show_history

    show_history(options.target(), path, as_json=options.as_json)


@_daemon_command("prioritize /srv/photos/drop/wedding")
def prioritize(options: CommonOptions, paths: Paths) -> None:
    """Render these waiting photos before the others."""
    from photodrop.cli.steering import send_command

    send_command(options.target(), "prioritize", paths, as_json=options.as_json)


@_daemon_command("cancel scans/ IMG_1.JPG")
def cancel(options: CommonOptions, paths: Paths) -> None:
    """Do not render these waiting photos.

    A cancelled photo is left alone until it changes, or until you run photodrop retry on it.
    """
    from photodrop.cli.steering import send_command

    send_command(options.target(), "cancel", paths, as_json=options.as_json)


@_daemon_command("retry scans/")
def retry(options: CommonOptions, paths: SomePaths = None) -> None:
    """Try files again that failed or were left out.

    With no PATH, it retries every failed file. With a PATH, it retries the files there that are
    failed, incomplete, cancelled, or held back from the library.

    With a PATH, it also imports again a photo that you deleted from the library. If PATH is a file
    that photodrop verify reports as damaged, it accepts that file's present content.
    """
    from photodrop.cli.steering import send_command

    send_command(options.target(), "retry", paths or [], as_json=options.as_json)


@_daemon_command("refile --dry-run --config /etc/photodrop.toml")
def refile(options: CommonOptions, paths: SomePaths = None, dry_run: DryRunOption = False) -> None:
    """Sort the library again after a change of settings.

    It moves the originals that photodrop has filed to where the present templates and dates would
    put them. With no PATH, it covers the whole library.
    """
    from photodrop.cli import upkeep

    target = options.target()
    raise typer.Exit(
        upkeep.refile(target, paths or [], is_dry_run=dry_run, as_json=options.as_json)
    )


@_daemon_command("verify /srv/photos/library/2019")
def verify(options: CommonOptions, paths: SomePaths = None) -> None:
    """Check the originals for damage.

    It reads each original again, and compares it with the checksum that photodrop recorded. It
    changes none of them. With no PATH, it checks them all.
    """
    from photodrop.cli import upkeep

    raise typer.Exit(upkeep.verify(options.target(), paths or [], as_json=options.as_json))


@_daemon_command("export --since 2024-07 --to holiday.zip --max-size 20MB")
def export(
    options: CommonOptions,
    to: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER|FILE.zip",
            help="The folder or zip file to write. Required.",
            readable=False,
        ),
    ],
    paths: SomePaths = None,
    rendition: Annotated[
        str, typer.Option(metavar="NAME", help="Which rendition to copy. Default: high.")
    ] = "",
    since: Annotated[
        str,
        typer.Option(
            metavar="DATE",
            help="Only photos taken on or after this day, month or year: 2024-06-30, 2024-06 or "
            "2024.",
        ),
    ] = "",
    until: Annotated[
        str, typer.Option(metavar="DATE", help="Only photos taken on or before this date.")
    ] = "",
    min_rating: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=5, help="Only photos with at least N stars, 0 to 5."),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="Shrink the pictures until together they fit in this size, such as 20MB.",
        ),
    ] = None,
) -> None:
    """Copy renditions to a folder or a zip file.

    Renditions are the smaller copies that photodrop makes. Any that are missing are made first. No
    file is overwritten. With no PATH, it takes all the photos.
    """
    from photodrop.cli.export import export as run_export
    from photodrop.model.export import ExportQuery

    query = ExportQuery((), rendition, since, until, min_rating)
    target = options.target()
    raise typer.Exit(run_export(target, paths or [], to, query, max_size, as_json=options.as_json))


@_daemon_command("hooks --replay")
def hooks(
    options: CommonOptions,
    replay: Annotated[
        bool, typer.Option("--replay", help="Make the calls again that were given up.")
    ] = False,
) -> None:
    """Show the hooks that are behind or have failed.

    A hook is a program or a URL that photodrop calls when something happens. This lists the calls
    that photodrop gave up on, and says how many are waiting for each hook.
    """
    from photodrop.cli.hook_calls import show_hooks

    show_hooks(options.target(), replay=replay, as_json=options.as_json)


@_daemon_command("pause")
def pause(options: CommonOptions) -> None:
    """Stop rendering until you run photodrop resume.

    Photos that have been started are finished, and new ones wait. The pause lasts through a
    restart.
    """
    options.target().pause(True)
    print(json.dumps({"paused": True}) if options.as_json else "paused")


@_daemon_command("resume")
def resume(options: CommonOptions) -> None:
    """Carry on rendering after photodrop pause."""
    options.target().pause(False)
    print(json.dumps({"paused": False}) if options.as_json else "resumed")


@_daemon_command("prune --output /srv/photos/renditions")
def prune(options: CommonOptions) -> None:
    """Remove the renditions of photos that are missing.

    When all the photos of a folder vanish, photodrop keeps their renditions, as the disk may only
    be unmounted. Run this to confirm that the photos really were deleted.
    """
    pruned = options.target().prune()
    print(json.dumps({"pruned": pruned}) if options.as_json else f"{pruned} pruned")


@app.command(
    cls=PlainCommand, epilog=example("photodrop relink /mnt/new-disk/photos /srv/photos/renditions")
)
def relink(
    drop: Drop = None,
    out: Out = None,
    config: ConfigFile = None,
    library: LibraryOption = None,
    copy: CopyOption = False,
) -> None:
    """Tell photodrop that the photos are at a new path.

    An output folder remembers which drop folder and library it belongs to. After you have moved
    either, run this with the new paths. Nothing is rendered again or deleted.
    """
    flags = {"drop": drop, "output": out} | _library_flags(library, copy)
    folders = make_config(LayeredSettings(config, flags).settings)
    engine.relink(folders)
    paths = ", ".join(str(root.path) for root in folders.roots.sources)
    print(printable(f"{folders.output} now belongs to {paths}"))


@_daemon_command("config --config /etc/photodrop.toml")
def config(options: CommonOptions, check: CheckOption = False) -> None:
    """Show each setting's value, and where it came from.

    If you give settings that name a drop folder or a source, it shows those. Otherwise it shows the
    settings of the running daemon.
    """
    from photodrop.cli.reports import settings_in_effect, show_config
    from photodrop.cli.service import service_settings

    layered = options.load(needs_token=not check)
    if check:
        from photodrop.cli.check import check_settings

        check_settings((service_settings(layered) or layered).settings)
    else:
        settings = settings_in_effect(layered, has_address=bool(options.listen))
        show_config(settings, as_json=options.as_json)


@app.command(
    cls=PlainCommand,
    epilog=example(
        "photodrop doctor ~/Pictures ~/renditions",
        "sudo photodrop doctor    # for the service",
    ),
)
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
    """Look for problems, and say how to fix each one.

    It checks the settings, the folders, the hooks' programs and the picture formats, and renders a
    test picture and a test video. It changes nothing.

    Without DROP or --config, it checks the settings of the running daemon, or else those in
    /etc/photodrop.toml. Run it as the daemon's user, as it checks what you are allowed to do.
    For the service, run it with sudo, and it checks the folders as the service's user.
    """
    from photodrop.cli.doctor import run_doctor

    logging.getLogger("photodrop.pool").disabled = True  # the report says why no worker starts
    flags = {"drop": drop, "output": out or output, "http.listen": listen}
    flags |= _library_flags(library, copy)
    load = partial(LayeredSettings, config, flags, needs_token=False)
    raise typer.Exit(run_doctor(load, has_address=listen is not None, as_json=as_json))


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
