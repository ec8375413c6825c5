"""`photodrop hooks`: how far behind each hook is, and the calls that were given up."""

import json
from datetime import datetime

from photodrop.cli.targets import Json, Target
from photodrop.cli.text import duration, printable


def show_hooks(target: Target, *, replay: bool, as_json: bool) -> None:
    replayed = {"replayed": target.replay()} if replay else {}
    status, kept = target.status(), list(target.kept_calls())
    if as_json:
        print(json.dumps(replayed | {"hooks": status["hooks"], "kept": kept}))
        return
    for call in kept:
        time = datetime.fromtimestamp(call["time"])
        about = " ".join(filter(None, [call["hook"] or "(removed)", call["event"], call["path"]]))
        print(printable(f"{time:%Y-%m-%d %H:%M:%S}  {about}: {call['reason']}"))
    print(*map(hook_line, status["hooks"]) if status["hooks"] else ["there are no hooks"], sep="\n")
    if any(not call["hook"] for call in kept):
        print("to send the calls of a removed hook, first put that hook back in the settings")
    if any(call["hook"] for call in kept) and not replay:
        print("run photodrop hooks --replay to send them again")
    if replay:
        is_later = not status["running"] and any(hook["waiting"] for hook in status["hooks"])
        print(
            f"{replayed['replayed']:,} replayed"
            + ("; those that are waiting will be sent when photodrop runs" if is_later else "")
        )


def hook_line(hook: Json) -> str:
    parts = []
    if hook["waiting"]:
        age = duration(round(hook["seconds_behind"]))
        parts.append(f"is behind: {hook['waiting']:,} calls wait, the oldest for {age}")
    if hook["kept"]:
        parts.append(f"has {hook['kept']:,} calls that were given up; see photodrop hooks")
    return f"{hook['name']} {', and '.join(parts) or 'is up to date'}"
