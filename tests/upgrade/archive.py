"""An inbox, a library and an output that photodrop 0.1.0 wrote, and what it said of them."""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

HERE = Path(__file__).parent
ARCHIVE, ANSWERS = HERE / "0.1.0.tar.gz", HERE / "0.1.0.json"
WITH_VIDEOS = HERE / "0.1.0-videos.tar.gz"  # it has no answers
MADE_IN = Path("/srv/photos")


def configure(rig):
    rig.settings |= {"config": HERE / "settings.toml", "library__path": rig.home / "library"}


def unpack(rig, file=ARCHIVE):
    """Put the folders in the rig's home, and give the recorded answers as they should be there.

    One photo has mode 000, and stays failed only for a rig that is `unprivileged`.
    """
    with tarfile.open(file) as archive:
        for member in archive:
            path = rig.home / member.name
            if member.isdir():
                path.mkdir(exist_ok=True)
                continue
            path.write_bytes(archive.extractfile(member).read())
            path.chmod(member.mode)
            mtime = int(member.pax_headers["mtime"].replace(".", ""))  # a float would round it
            os.utime(path, ns=(mtime, mtime))
    marker = rig.out / ".photodrop-id"
    marker.write_text(marker.read_text().replace(str(MADE_IN), str(rig.home)))
    _adapt_catalog(rig)
    configure(rig)
    return json.loads(ANSWERS.read_text().replace(str(MADE_IN), str(rig.home)))


def _adapt_catalog(rig):
    """The library has another path, and no program can set a file's ctime."""
    library = rig.home / "library"
    with closing(sqlite3.connect(rig.out / ".photodrop/catalog.db")) as catalog, catalog:
        note = os.fsencode(library).hex()
        catalog.execute("UPDATE notes SET value = ? WHERE key = 'library'", [note])
        for (path,) in catalog.execute("SELECT path FROM photos").fetchall():
            name = os.fsdecode(path)
            in_inbox = name.removeprefix("_inbox/")
            ctime = (library / name if in_inbox == name else rig.drop / in_inbox).stat().st_ctime_ns
            catalog.execute("UPDATE photos SET ctime = ? WHERE path = ?", [ctime, path])


def commands_answers(rig):
    return {command: rig.tell(command) for command in ("failed", "history")}


def routes_answers(daemon):
    photos = daemon.api("photos")["photos"]
    facts = {each["path"]: daemon.api(f"photos/{quote(each['path'])}")["facts"] for each in photos}
    return {"photos": photos, "facts": facts}


def as_recorded(answer, recorded, key=None):
    """The answer without the keys that later versions have added, and in the earlier words.

    Advice may be reworded. So may the cure that follows a reason's semicolon, but not its cause.
    """
    if isinstance(answer, str) and isinstance(recorded, str) and answer and recorded:
        cause = answer.split(";")[0].replace("with the same name", "of its name")
        has_same_cause = key == "reason" and cause == recorded.split(";")[0]
        return recorded if key in ("advice", "held") or has_same_cause else answer
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {k: as_recorded(answer[k], recorded[k], k) for k in answer if k in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(as_recorded, answer, recorded))
    return answer
