"""The commands that only report: status, failed, history and config."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from photodrop.cli.effective import Effective, effective
from photodrop.cli.hook_calls import hook_line
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.source_lines import source_lines
from photodrop.cli.targets import Json, NoDaemon, Target, find_daemon_or_service, known_as, roots_in
from photodrop.cli.text import duration, printable
from photodrop.engine import Selection
from photodrop.model.photo import State
from photodrop.store.errors import Unavailable

_WATCH_SECONDS = 1
_CLEAR_SCREEN = "\x1b[H\x1b[J"


def show_status(status: Json, *, as_json: bool) -> None:
    lines = [json.dumps(status)] if as_json else map(printable, _status_lines(status))
    print(*lines, sep="\n", flush=True)


def watch_status(find: Callable[[], Target], *, as_json: bool) -> None:
    """Until interrupted. Once it has begun, it outlasts a restart of the daemon."""
    between = "" if as_json else _CLEAR_SCREEN if sys.stdout.isatty() else "\n"
    status: Json | None = find().status()
    while True:
        print(between, end="")
        if status:
            show_status(status, as_json=as_json)
        elif not as_json:
            print("Waiting for the daemon to answer", flush=True)
        time.sleep(_WATCH_SECONDS)
        try:
            status = find().status()
        except Unavailable:
            status = None


def show_failed(target: Target, *, as_json: bool) -> None:
    status, unrendered = target.status(), [State.FAILED, State.INCOMPLETE]
    roots, others = roots_in(status), [state for state in State if state not in unrendered]
    photos = list(target.photos(Selection(states=unrendered)))
    held = list(target.photos(Selection(states=others, only_held=True)))
    if as_json:
        folders = {key: status[key] for key in ("drop", "library")}
        print(json.dumps(folders | {"photos": photos, "held": held}))
        return
    for photo in photos:
        print(printable(str(roots.absolute(photo["path"]))))
        print(printable(f"  {photo['state']}: {photo['reason']}"))
        print(printable(f"  {photo['advice']}"))
    for file in held:
        print(printable(str(roots.absolute(file["path"]))))
        print(printable(f"  held: {file['held']}"))
    failed = [photo["state"] for photo in photos].count(State.FAILED)
    more = f", {len(held)} other files held in the inbox" if roots.library else ""
    print(f"{failed} failed, {len(photos) - failed} incomplete{more}")


def show_history(target: Target, path: Path | None, *, as_json: bool) -> None:
    roots = roots_in(target.status())
    filings: Iterator[Json] = (
        filing | {end: str(roots.absolute(filing[end])) for end in ("source", "target")}
        for filing in target.history(known_as(roots, path) if path else "")
    )
    if as_json:
        print(json.dumps({"history": list(filings)}))
        return
    line = None
    for each in filings:
        line = f"{datetime.fromtimestamp(each['time']):%Y-%m-%d %H:%M:%S}  {each['outcome']:<9}"
        remark = f"  (date from {each['date_from']})" if each.get("date_from") else ""
        remark += "  (still in the inbox)" if each["in_inbox"] else ""
        print(printable(f"{line}  {each['source']} -> {each['target']}{remark}"))
    if line is None:
        print("nothing has been filed" + (" from there or to there" if path else ""))


def settings_in_effect(layered: LayeredSettings, *, has_address: bool) -> Effective:
    """Settings that name their folders stand for themselves, unless --listen names a daemon."""
    settings = layered.settings
    has_folders = settings.drop or settings.sources
    if has_address or not has_folders:
        try:
            return find_daemon_or_service(layered, has_address=has_address).config()
        except NoDaemon:
            if has_address and not has_folders:
                raise
            print(
                "photodrop: no daemon answers, so these are not its settings, but the defaults "
                "and any that you gave",
                file=sys.stderr,
            )
    return effective(layered)


def show_config(settings: Effective, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(settings))
        return
    for key, each in settings.items():
        value = each["value"]
        shown = "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
        print(printable(f"{f'{key} = {shown}':<54}  # {each['source']}"))


def _worker_line(worker: Json) -> str:
    if (progress := worker.get("progress")) is None:
        return str(worker["photo"] or worker["state"])
    doing = "reading" if worker["stage"] == "read" else "making its playable copy"
    suspended = ", suspended for more urgent work" if worker["state"] == "suspended" else ""
    return f"{worker['photo']}: {doing}, {progress:.0%}{suspended}"


def _status_lines(status: Json) -> list[str]:
    state = "stopped" if not status["running"] else "paused" if status["paused"] else "running"
    backlog = f"{status['backlog']:,}"
    if status["backlog"] and status["seconds_left"] is not None:
        backlog += f", {status['rate']:.3g} photos/s, {duration(status['seconds_left'])} left"
    photos = [
        f"{count:,} {name}"
        for name, count in status["photos"].items()
        if name in (State.DONE, State.FAILED) or (count and name != State.PENDING)
    ]
    rows = [
        ("State", f"{state} (photodrop {status['version']})"),
        *([("Drop", status["drop"])] if status["drop"] else []),
        ("Output", status["output"]),
        ("Backlog", backlog),
        ("Photos", ", ".join(photos)),
    ]
    if status["library"]:
        rows.append(("Library", f"{status['library']}; {status['held']:,} held in the inbox"))
    sources = status.get("sources", [])  # an older daemon has none
    if len(sources) > 1 or not status["drop"]:
        for first, *details in map(source_lines, sources):
            rows += [("Source", first), *(("", f"  {line}") for line in details)]
    for source in status.get("removed_sources", []):
        rows.append(
            (
                "Removed",
                f"{source['name']} is no longer in the settings; photodrop prune removes its "
                "renditions",
            )
        )
    rows += [
        ("Hook", hook_line(each))
        for each in status.get("hooks", [])
        if each["waiting"] or each["kept"]
    ]
    if damaged := status.get("damaged"):
        rows.append(("Warning", f"damaged originals: {damaged:,}; photodrop verify names them"))
    if status["running"]:
        local = [each for each in status["workers"] if not each["helper"]]
        counted = [each for each in local if each["state"] != "suspended"]
        most = status["max_workers"]
        rows.append(("Workers", f"{min(len(counted), most)} of at most {most}"))
        rows += [("", _worker_line(each)) for each in local]
        if sandbox := status.get("sandbox"):  # an older daemon has none
            layers = [name for name in ("Landlock", "seccomp") if sandbox[name.lower()]]
            rows.append(("Sandbox", " and ".join(layers) or "none"))
    if remote := [each for each in status["workers"] if each["helper"]]:
        rows.append(("Remote", f"{len(remote)} slots"))
        rows += [("", f"{each['helper']}: {each['photo'] or each['state']}") for each in remote]
    rows += [("Warning", trouble["reason"]) for trouble in status["troubles"]]
    return [f"{name:<9}{text}" for name, text in rows]
