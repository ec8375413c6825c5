#!/usr/bin/env python3
"""Follow docs/install.md under a real systemd, and try what it promises.

It adds users, mounts and a service, and leaves some behind: run it as root on a throwaway machine.
"""

import argparse
import filecmp
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

DISK = Path("/var/lib/rehearsal-disk")  # what gets mounted as the share
SHARE = Path("/srv/photos")
DROP, OUTPUT, LIBRARY = SHARE / "drop", SHARE / "renditions", SHARE / "library"
SETTINGS = Path("/etc/photodrop.toml")
UNITS = Path("/etc/systemd/system")
ORIGIN = Path("/home/keeper/origin")
CLONE = Path("/home/keeper/photodrop")
PYTHON = "/opt/photodrop/bin/python"
FORMATS = {"jpg", "heic", "avif", "png", "webp", "tif", "gif", "bmp", "jxl", "dng"}
LEVELS = {"error": 3, "warning": 4, "info": 6}


class Failed(Exception):
    pass


def attempt(script, user="root"):
    command = ["runuser", "-u", user, "--", "bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", cwd="/")


def run(script, user="root"):
    result = attempt(script, user)
    if result.returncode:
        raise Failed(f"{script}\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def blocks(heading, language):
    page = (CLONE / "docs/install.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S))


def follow(heading):
    """Run a section's commands as its reader would: in the clone, as a user who has sudo."""
    return run(f"cd {CLONE}\n{blocks(heading, 'sh')}", "keeper")


def check(claim, is_true):
    if not is_true:
        raise Failed(claim)
    print(f"  ok  {claim}", flush=True)


def wait(what, condition, seconds=60):
    """Returns how long it took."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > seconds:
            raise Failed(f"waited {seconds} s for: {what}")
        time.sleep(0.1)
    return time.monotonic() - start


def soon(claim, condition, seconds=60):
    check(f"{claim} ({wait(claim, condition, seconds):.1f} s)", True)


def unit(name):
    return run(f"systemctl show photodrop --value -p {name}")


def journal():
    """Returns a function that gives the service's lines from now on, of one priority or all."""
    # By time: with a filter, --after-cursor skips the first line that matches.
    command = f"journalctl -u photodrop -q -o cat --since @{time.time():.6f}"
    return lambda level=None: run(f"{command} -p {level}..{level}" if level else command)


def troubles():
    with urllib.request.urlopen("http://127.0.0.1:8470/healthz") as response:
        return response.read().decode()


def http_status(token=""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request("http://127.0.0.1:8470/api/status", headers=headers)
    try:
        with urllib.request.urlopen(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def workers():
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = "/photodrop.service" in (process / "cgroup").read_text()
            if is_ours and int((process / "oom_score_adj").read_text()) >= 800:
                found.append(int(process.name))
    return found


def services_have_landlock():
    """Whether a service with no filter of its own does. systemd-nspawn 252 hides it by default."""
    ask = "from photodrop.jobs.landlock import version; print(version())"
    return int(run(f'systemd-run --quiet --wait --pipe {PYTHON} -c "{ask}"')) > 0


def drop_photo(name):
    """As alice, for her and the share's group only. Returns where its thumbnail will be."""
    draw = "from PIL import Image; Image.effect_noise((1600, 1200), 40)"
    draw += f".save('{DROP / name}', comment='{name}')"  # the noise is the same each time
    run(f'umask 007; {PYTHON} -c "{draw}"', "alice")
    return OUTPUT / "thumb" / name


def width(file):
    return int(run(f"{PYTHON} -c \"from PIL import Image; print(Image.open('{file}').width)\""))


def renditions(folder):
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file for file in files if not file.parts[0].startswith(".")}


@contextmanager
def settings_with(text):
    """Only the file changes. Afterwards it is put back, and the service restarted."""
    before = SETTINGS.read_text()
    SETTINGS.write_text(f"{before}{text}\n")
    yield
    SETTINGS.write_text(before)
    run("systemctl restart photodrop")


@contextmanager
def drop_in(text):
    file = UNITS / "photodrop.service.d/rehearsal.conf"
    file.write_text(f"[Service]\n{text}\n")
    run("systemctl daemon-reload; systemctl restart photodrop")
    yield
    file.unlink()
    run("systemctl daemon-reload; systemctl restart photodrop")


def furnish(source):
    """What the page takes for granted: a share on a disk, its users, and a clone."""
    attempt("systemctl is-system-running --wait")
    print(run("systemctl --version").splitlines()[0], run(f"git -C {source} rev-parse --short @"))
    run(f"""
        groupadd photos
        useradd -G photos alice; useradd -G photos bob; useradd guest; useradd -m keeper
        echo 'keeper ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/keeper
        install -d {SHARE} {DISK}
        install -d -g photos -m 2770 {DISK}/drop
        echo '{DISK} {SHARE} none bind,noauto' >>/etc/fstab
        systemctl daemon-reload
        mount {SHARE}
        git clone -q {source} {ORIGIN}; git clone -q {ORIGIN} {CLONE}
        chown -R keeper: {ORIGIN} {CLONE}
    """)


def install():
    follow("Install")
    check("it is ready", (unit("Type"), unit("SubState")) == ("notify", "running"))
    check("it answers at once", '"ok"' in troubles())
    check("it is enabled", unit("UnitFileState") == "enabled")
    check(f"status line: {unit('StatusText')}", unit("StatusText").startswith("Backlog 0"))
    check("the page's status commands work", "Backlog 0" in follow("See how it is doing"))
    run("systemd-analyze verify --recursive-errors=no photodrop.service")
    exposure = re.findall(r"\d+\.\d", run("systemd-analyze security photodrop"))[-1]
    check(f"exposure {exposure}, at most 2.0", float(exposure) <= 2.0)


def leases_and_permissions():
    with settings_with("[watch]\nsettle_seconds = 600"):
        with drop_in("AmbientCapabilities="):
            thumb = drop_photo("unleased.jpg")
            time.sleep(10)
            check("without CAP_LEASE, another user's photo waits", not thumb.exists())
        thumb = drop_photo("leased.jpg")
        soon("with it, the photo skips a quiet period of 600 s", thumb.exists)
        worker = workers()[0]
        expected = "Landlock and seccomp" if services_have_landlock() else "seccomp"
        check(
            f"workers are confined by {expected}", f"Sandbox  {expected}" in run("photodrop status")
        )
        status = Path(f"/proc/{worker}/status").read_text()
        check("and lack the daemon's CAP_LEASE", "CapEff:\t0000000000000000" in status)
        check("a worker has niceness 10", os.getpriority(os.PRIO_PROCESS, worker) == 10)
        check("and the last I/O priority", run(f"ionice -p {worker}") == "best-effort: prio 7")
    check("the rendition has the share's group", thumb.group() == "photos")
    check("a member reads it", attempt(f"cat {thumb}", "bob").returncode == 0)
    check("and cannot change it", attempt(f"echo >>{thumb}", "bob").returncode != 0)
    check("others cannot read it", attempt(f"cat {thumb}", "guest").returncode != 0)


def journal_levels():
    lines = journal()
    thumb = drop_photo("logged.jpg")
    wait("the rendition", thumb.exists)
    run(f"head -c 100000 {DROP}/logged.jpg >{DROP}/cut.jpg", "alice")
    # Whole, and beyond the limit of pixels.
    huge = f"from PIL import Image; Image.new('1', (24000, 24000)).save('{DROP}/huge.png')"
    run(f'{PYTHON} -c "{huge}"', "alice")
    for name, level in (("logged.jpg", "info"), ("cut.jpg", "warning"), ("huge.png", "error")):
        soon(f"{name} is logged as {level}", lambda n=name, v=LEVELS[level]: n in lines(v))
    check("no line keeps its prefix", not re.search(r"^<\d>", lines(), re.M))
    run(f"rm {DROP}/cut.jpg {DROP}/huge.png")


def reloading():
    thumb, pid = OUTPUT / "thumb/leased.jpg", unit("MainPID")
    with settings_with("[renditions.thumb]\nsize = 100"):
        follow("Changing the settings")
        soon("new settings apply", lambda: width(thumb) == 100)
        good = SETTINGS.read_text()

        lines = journal()
        SETTINGS.write_text(good.replace("size = 100", "sise = 200"))
        check("bad ones fail the command", attempt("systemctl reload photodrop").returncode != 0)
        soon("the journal names the key, as an error", lambda: "sise" in lines(LEVELS["error"]))
        lines = journal()
        os.kill(int(pid), signal.SIGHUP)
        soon("a bare SIGHUP is refused too", lambda: "sise" in lines())
        later = drop_photo("after-reload.jpg")
        soon("the old settings stay", lambda: later.exists() and width(later) == 100)

        lines = journal()
        SETTINGS.write_text(f'{good}[http]\nlisten = "127.0.0.1:8471"\n')
        follow("Changing the settings")
        soon("http.listen asks for a restart", lambda: re.search("restart", lines()))
        check("all in one process", unit("MainPID") == pid)


def bad_settings():
    with settings_with("no_such_key = 1"):
        lines = journal()
        check("the start fails", attempt("systemctl restart photodrop").returncode != 0)
        time.sleep(8)  # past RestartSec
        state = unit("ActiveState"), unit("ExecMainStatus"), unit("NRestarts")
        check("with status 2, and no restart", state == ("failed", "2", "0"))
        check("the journal names the key, as an error", "no_such_key" in lines(LEVELS["error"]))


def mounts():
    pid, card = unit("MainPID"), DROP / "card"
    run(f"install -d -g photos -m 2770 {card} {DISK}-card; mount --bind {DISK}-card {card}")
    thumb = drop_photo("card/one.jpg")
    soon("a disk that is mounted later is read", thumb.exists)
    wait("the backlog", lambda: unit("StatusText").startswith("Backlog 0"))
    run(f"umount {card}")
    check("umount frees it", str(card) not in Path(f"/proc/{pid}/mountinfo").read_text())
    soon("the daemon sees that", lambda: "degraded" in troubles())
    check("and keeps the renditions", thumb.exists())
    run(f"mount --bind {DISK}-card {card}")
    soon("it sees the disk return", lambda: "degraded" not in troubles())

    check("the output's disk is busy", attempt(f"umount {card}; umount {SHARE}").returncode != 0)
    run(f"umount --lazy {SHARE}")
    soon("a lazy unmount is seen", lambda: "output_offline" in troubles())
    soon("the status line tells of it", lambda: str(SHARE) in unit("StatusText"))
    run(f"mount {SHARE}; mount --bind {DISK}-card {card}")
    soon("work resumes", drop_photo("remounted.jpg").exists)
    check("all in one process", unit("MainPID") == pid)

    run(f"rm {card}/one.jpg")
    wait("the rendition to go", lambda: not thumb.exists())
    run(f"umount {card}; systemctl stop srv-photos.mount")
    check("stopping the mount stops the service", unit("ActiveState") == "inactive")
    run("systemctl start photodrop")
    check("starting the service mounts its disk", DROP.exists())

    run(f"systemctl stop photodrop; mv {DROP} {DROP}-away; systemctl start photodrop")
    soon("it is ready with the drop folder offline", lambda: str(DROP) in unit("StatusText"))
    run(f"mv {DROP}-away {DROP}")
    soon("and recovers", lambda: "degraded" not in troubles())


def decoders(folders):
    follow("RAW, JPEG XL and quicker HEIC")
    pid, lines = unit("MainPID"), journal()
    staged = Path("/media/rehearsal")
    for number, folder in enumerate(folders):
        run(f"mount --mkdir --bind -o ro {folder} {staged}/{number}")
    run(f"mount --mkdir --rbind {staged} {DROP}/samples")

    soon("the status line shows a backlog", lambda: re.match(r"Backlog \d\d", unit("StatusText")))
    wait("a worker", workers)
    victim = workers()[0]
    os.kill(victim, signal.SIGKILL)
    soon("a killed worker is logged", lambda: re.search("retried|worker lost", lines()))

    # The same program with no sandbox. Some samples are meant to fail, so it may exit with 1.
    plain = Path("/var/tmp/rehearsal-plain")
    attempt(f"PHOTODROP_WORKERS__SANDBOX=off photodrop once {staged} {plain}")
    wait("the backlog", lambda: unit("StatusText").startswith("Backlog 0"), 600)
    check("the daemon outlived its worker", unit("MainPID") == pid)
    check("OOMPolicy is continue", unit("OOMPolicy") == "continue")
    for size in ("high", "low", "thumb"):
        ours, theirs = OUTPUT / size / "samples", plain / size
        names = renditions(ours) | renditions(theirs)
        same, *faults = filecmp.cmpfiles(ours, theirs, names, shallow=False)
        check(f"{len(same)} in {size} equal those made with no sandbox {faults}", not any(faults))
    photos = (name if (staged / name).exists() else name.with_suffix("") for name in same)
    formats = Counter(photo.suffix[1:].lower() for photo in photos)
    counts = {name: formats[name] for name in sorted(FORMATS)}
    check(f"every decoder took part: {counts}", all(counts.values()))


def restarts():
    def is_replaced():
        return unit("MainPID") != str(pid) and unit("SubState") == "running"

    fed = unit("WatchdogTimestampMonotonic")
    soon("it feeds the watchdog", lambda: unit("WatchdogTimestampMonotonic") != fed, 15)
    for number in (signal.SIGKILL, signal.SIGSTOP):
        pid, lines = int(unit("MainPID")), journal()
        os.kill(pid, number)
        thumb = drop_photo(f"{number.name}.jpg")
        soon(f"it is ready again after {number.name}", is_replaced, 120)
        soon("and renders what came meanwhile", thumb.exists)
    check("it was the watchdog that ended the hang", "Watchdog timeout" in lines())


def token():
    follow("A token")
    secret = Path("/etc/photodrop.token").read_text().strip()
    check(
        "its user cannot read the file", attempt("cat /etc/photodrop.token", "photodrop").returncode
    )
    check("the credential guards the API", (http_status(), http_status(secret)) == (401, 200))
    SETTINGS.write_text(SETTINGS.read_text() + blocks("A token", "toml"))
    lines = journal()
    follow("Changing the settings")
    soon("a reload works with token_file set", lambda: "reloaded" in lines(LEVELS["info"]))
    check("and keeps the token", (http_status(), http_status(secret)) == (401, 200))
    check("the status commands find it", "Backlog" in follow("See how it is doing"))


def upgrade():
    # With the same version number, as most commits have.
    run(
        f"""cd {ORIGIN}
        touch daemon/photodrop/upgraded.py
        sed -i 's/^Description=.*/& (upgraded)/' systemd/photodrop.service
        git add . && git -c user.name=keeper -c user.email=keeper@localhost commit -qm Upgrade""",
        "keeper",
    )
    lines = journal()
    follow("Upgrading")
    run(f"{PYTHON} -c 'import photodrop.upgraded'")
    check("the new code and unit are in place", "upgraded" in unit("Description"))
    check("the old daemon stopped cleanly", "Deactivated successfully" in lines())
    soon("the new one renders", drop_photo("upgraded.jpg").exists)
    wait("the backlog", lambda: unit("StatusText").startswith("Backlog 0"))
    wait("the photo's line", lambda: "upgraded.jpg" in lines())
    check("and redoes nothing", lines().count('"rendered"') == 1)


def library():
    run(f"umount --recursive {DROP}/samples; photodrop prune --config {SETTINGS}")
    follow("A library")
    SETTINGS.write_text(f"{SETTINGS.read_text()}quiet_seconds = 1\n")
    run("systemctl reload photodrop")
    soon("the inbox is emptied", lambda: not [*DROP.glob("*.jpg")])
    renamed = next(LIBRARY.rglob("upgraded.jpg"))
    check("a rename keeps the photo's owner", renamed.owner() == "alice")

    day = renamed.parent
    run(f"mount -t tmpfs -o mode=2770,gid=photos tmpfs {day}; systemctl restart photodrop")
    run(f"photodrop prune --config {SETTINGS}")
    run(f"umask 007; mkdir {DROP}/trip", "alice")
    drop_photo("trip/far.jpg")
    soon("another user's photo crosses filesystems", lambda: not [*DROP.glob("trip/*")])
    for user in ("alice", "bob"):
        check(f"{user} still reads it", attempt(f"cat {day}/far.jpg", user).returncode == 0)
    thumb = OUTPUT / "thumb" / day.relative_to(LIBRARY) / "far.jpg"
    soon("its renditions follow", thumb.exists)
    time.sleep(3)  # for the sweep, as the next step compares the output


def removal():
    before = renditions(DROP), renditions(OUTPUT)
    follow("Removing")
    check("the unit is gone", unit("LoadState") == "not-found")
    left = run(f"find /etc /opt /usr/local /var/lib -name '*photodrop*' ! -path '{DISK}/*'")
    left += attempt("grep photodrop /etc/passwd /etc/group").stdout
    check(f"no file, user or group is left {left}", not left)
    check("photos and renditions stay", (renditions(DROP), renditions(OUTPUT)) == before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--this-machine-is-disposable", action="store_true", required=True)
    parser.add_argument("clone", type=Path, help="whose last commit is installed")
    parser.add_argument("pictures", type=Path, nargs="+", help="folders that hold every format")
    arguments = parser.parse_args()
    if SHARE.exists() or SETTINGS.exists() or shutil.which("photodrop"):
        parser.error(f"this machine already has photodrop or {SHARE}")

    steps = [
        install,
        leases_and_permissions,
        journal_levels,
        reloading,
        bad_settings,
        mounts,
    ]
    steps += [decoders, restarts, token, upgrade, library, removal]
    try:
        furnish(arguments.clone.resolve())
        for step in steps:
            print(step.__name__.replace("_", " "), flush=True)
            step(arguments.pictures) if step is decoders else step()
    except Failed as failure:
        print(f"FAILED  {failure}\n{run('journalctl -u photodrop -n 40 --no-pager')}")
        return 1
    print("all passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
