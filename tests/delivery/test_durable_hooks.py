"""Hooks' calls outlast reloads, kills and moves."""

import itertools
import json
import os
import signal
import sys
from dataclasses import replace
from functools import partial

import pytest

from photodrop.model.calls import Subscription, successors
from photodrop.store.catalog import Catalog
from tests.inbox.shelf import DAY, Shelf, shot, sidecar
from tests.pictures import card, dng
from tests.rig import wait_for
from tests.sources.family import Family, put

# It waits while the file "wait" is there, and fails while "fail" is.
GATED = """
import json, os, sys, time
os.chdir(sys.argv[1])
notice = json.load(sys.stdin)
open("started", "w").close()
parent = os.getppid()
while os.path.exists("wait"):
    time.sleep(0.01)
if os.path.exists("fail") or os.getppid() != parent:
    sys.exit(1)
notice["are_there"] = all(map(os.path.exists, notice.get("renditions", {}).values()))
with open("heard", "a") as heard:
    print(json.dumps(notice), file=heard)
"""


class Gate:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.waits, self.fails, self.started = (folder / n for n in ("wait", "fail", "started"))
        (folder / "heard").touch()

    def hook(self, *on, **settings):
        command = [sys.executable, "-S", "-c", GATED, str(self.folder)]
        defaults = {"retries": 0, "timeout_seconds": 99, "drained_seconds": 0}
        return {"on": on, "command": command} | defaults | settings

    def setting(self, *on, **settings):
        return json.dumps([self.hook(*on, **settings)])

    def as_toml(self, *on, **settings):
        lines = (f"{k} = {json.dumps(v)}" for k, v in self.hook(*on, **settings).items())
        return "\n".join(["[[hooks]]", *lines])

    def heard(self):
        lines = (self.folder / "heard").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def paths(self):
        return [notice["path"] for notice in self.heard()]

    def wait_for(self, count):
        wait_for(lambda: len(self.heard()) >= count, self.heard)
        return self.heard()


@pytest.fixture
def gate(rig):
    gate = Gate(rig.home / "gate")
    yield gate
    gate.waits.unlink(missing_ok=True)


def add_in_order(rig, daemon, count):
    for number in range(count):
        rig.add(f"{number}.jpg", seed=number)
        daemon.wait_until_done(number + 1)
    return [f"{number}.jpg" for number in range(count)]


@pytest.mark.parametrize("upset", ["reload", "stop", "kill"])
def test_waiting_calls_are_made_in_order_after(rig, gate, upset):
    gate.waits.touch()
    (config := rig.home / "settings.toml").write_text(gate.as_toml("done"))
    daemon = rig.start(config=config)
    names = add_in_order(rig, daemon, 4)
    daemon.wait_for_metrics({"hook_backlog:waiting": 4})
    assert "hooks.0 is behind: 4 calls wait" in rig.command("status", "--output", rig.out).stdout
    config.write_text(gate.as_toml("done", timeout_seconds=98))
    if upset == "reload":
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("settings reloaded")
    else:
        getattr(daemon, upset)()
        daemon = rig.start(config=config)
    gate.waits.unlink()
    wait_for(lambda: names[-1] in gate.paths(), gate.paths)
    daemon.wait_for_metrics({"hook_backlog:waiting": 0})
    assert list(dict.fromkeys(gate.paths())) == names
    assert len({notice["id"] for notice in gate.heard()}) == 4


def die_after_change(count):
    """At the end of that commit, counting only those that have something to write."""
    commit, counter = Catalog.commit, itertools.count(1)

    def commit_and_die(catalog):
        has_changes = catalog._connection.in_transaction
        commit(catalog)
        if has_changes and next(counter) == count:
            os.kill(os.getpid(), signal.SIGKILL)

    Catalog.commit = commit_and_die


def test_no_call_is_lost_whichever_commit_a_kill_follows(rig, gate):
    rig.settings["hooks"] = gate.setting("done")
    rig.once()
    for count in itertools.count(1):
        rig.add(f"{count}.jpg", seed=count)
        ran = rig.command("once", rig.drop, rig.out, prepare=partial(die_after_change, count))
        rig.once()
        assert f"{count}.jpg" in gate.paths()
        if ran.returncode == 0:
            break
    assert count > 5


def test_a_late_call_has_the_paths_of_its_own_time(rig, gate):
    shelf = Shelf(rig, rig.home / "library")
    gate.waits.touch()
    shelf.add({f"{seed}.jpg": shot(seed) for seed in range(4)})
    daemon = rig.start(hooks=gate.setting("done", "filed"))
    daemon.wait_for_log("filed", 4)
    gate.waits.unlink()
    heard = gate.wait_for(8)
    assert all(each["are_there"] and len(each["renditions"]) == 3 for each in heard)
    for event in ("done", "filed"):
        paths = sorted(each["path"] for each in heard if each["event"] == event)
        assert paths == [f"{DAY}/{seed}.jpg" for seed in range(4)]


def test_a_pair_in_an_inbox_is_announced_once(rig, gate):
    shelf = Shelf(rig, rig.home / "library")
    for seed in range(3):
        shelf.add({f"{seed}.jpg": shot(seed), f"{seed}.dng": dng(card((288, 192 + 2 * seed)))})
    rig.once(hooks=gate.setting("done", "removed"), watch__pairs="jpeg")
    assert sorted(gate.paths()) == [f"{DAY}/{seed}.jpg" for seed in range(3)]
    assert len(shelf.filed()) == 6


def test_a_raw_in_an_inbox_is_announced_only_once_it_is_filed_alone(rig, gate):
    shelf = Shelf(rig, rig.home / "library")
    rig.settings |= {"hooks": gate.setting("done"), "watch__pairs": "jpeg"}
    shelf.add({"pair.dng": dng(card((288, 192))), "lone.dng": dng(card((288, 194)))})
    daemon = rig.start(library__quiet_seconds=999)
    daemon.wait_until_done(2)
    daemon.stop()
    shelf.add({"pair.jpg": shot()})
    rig.once()
    assert sorted(path.rpartition("/")[2] for path in gate.paths()) == ["lone.dng", "pair.jpg"]


def test_only_can_name_a_folder_of_the_library_and_refiling_is_announced(rig, gate):
    Shelf(rig, rig.home / "library").add({"a.jpg": shot(), "b.jpg": shot(1, "2001:01:01 10:00:00")})
    rig.settings["hooks"] = gate.setting("done", only=["/2020"])
    rig.once()
    rig.start(library__template="{year}")
    rig.tell("refile")
    moves = [(each["moved_from"], each["path"]) for each in gate.wait_for(2)]
    assert moves == [(None, f"{DAY}/a.jpg"), (f"{DAY}/a.jpg", "2020/a.jpg")]


def test_a_hook_hears_that_a_rendition_was_withdrawn(rig, gate):
    rig.add("a.jpg")
    rig.settings |= {"hooks": gate.setting("done"), "renditions__low__min_rating": 3}
    for rating in (4, 1):
        rig.add("a.xmp", sidecar({"xmp:Rating": rating}))
        rig.once()
    assert "low" in gate.heard()[-2]["renditions"]
    assert set(gate.heard()[-1]["renditions"]) == {"high", "thumb"}


def test_an_edited_hook_keeps_its_calls_and_no_other_gets_them():
    first, other = Subscription("1", ("done",), ("/a",)), Subscription("2", ("done",), ("/b",))
    assert successors([first], [other]) == {}
    assert successors([first], [other, replace(first, key="3")]) == {"1": "3"}


def test_a_hook_that_edits_a_rendition_is_not_called_again_for_its_repair(rig):
    rig.add("a.jpg")
    edit = ["sh", "-c", 'echo x >> "$1"; echo >> "$2"', "-", "{renditions.low}"]
    hooks = json.dumps([{"on": ["done"], "command": [*edit, str(calls := rig.home / "calls")]}])
    rig.once(hooks=hooks)
    edited = (rig.out / "low/a.jpg").read_bytes()
    log = rig.once(hooks=hooks)["log"]
    assert (rig.out / "low/a.jpg").read_bytes() == edited.removesuffix(b"x\n")
    assert "work on a copy" in json.dumps(log)
    assert rig.once(hooks=hooks)["done"] == 0
    assert calls.read_text() == "\n"


@pytest.mark.parametrize("is_running", [False, True])
def test_calls_that_were_given_up_are_listed_and_replayed(rig, gate, is_running):
    gate.waits.touch()
    gate.fails.touch()
    rig.settings["hooks"] = gate.setting("done", max_waiting=1)
    daemon = rig.start()
    rig.add("0.jpg", seed=0)
    wait_for(gate.started.exists)
    names = add_in_order(rig, daemon, 3)
    gate.waits.unlink()
    daemon.wait_for_metrics({"hook_calls_total:failed": 2, "hook_calls_total:dropped": 1})
    if not is_running:
        daemon.stop()
    kept = json.loads(rig.command("hooks", "--output", rig.out, "--json").stdout)["kept"]
    assert [call["path"] for call in kept] == names
    assert [call["reason"][-13:] for call in kept[:2]] == ["with status 1", "queue is full"]

    gate.fails.unlink()
    assert "3 replayed" in rig.command("hooks", "--replay", "--output", rig.out).stdout
    if not is_running:
        rig.once()
    assert [each["path"] for each in gate.wait_for(3)] == names


def test_only_chooses_the_photos_that_a_hook_hears_of(rig, gate):
    rig.add("clients/a/1.jpg", seed=1)
    rig.add("clients/b/2.jpg", seed=2)
    rig.once(hooks=gate.setting("done", "drained", only=["/clients/a"]))
    done, drained = gate.heard()
    assert (done["path"], drained["done"]) == ("clients/a/1.jpg", 1)


def test_a_stuck_upload_is_announced_once(rig, gate):
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"cut.jpg": shot()[:-200], "notes.txt": b"no photo", "good.jpg": shot(1)})
    daemon = rig.start(hooks=gate.setting("held"), watch__settle_seconds=0.05)
    gate.wait_for(2)
    daemon.wait_for_metrics({"source_held_files:inbox": 2, "hook_backlog:waiting": 0})
    assert sorted(gate.paths()) == ["_inbox/cut.jpg", "_inbox/notes.txt"]
    assert all(notice["reason"] for notice in gate.heard())


@pytest.mark.parametrize("has_notes", [False, True])
def test_the_drained_hook_says_whether_a_card_is_safe(rig, gate, has_notes):
    folder = Family(rig).source("card", "copy", removable=True)
    put(folder, {"DCIM/a.jpg": shot()} | ({"notes.txt": b"no photo"} if has_notes else {}))
    rig.once(hooks=gate.setting("drained"))
    drained = gate.heard()[-1]
    assert drained["safe"] is drained["cards"]["card"]["safe"] is (not has_notes)
    assert ("notes.txt" in json.dumps(drained)) == has_notes
