#!/usr/bin/env python3
"""Follow a part of the manual under a real systemd, and try what it promises.

It adds users, mounts and services, and leaves them behind. So it is for a throwaway machine, with a
fresh one for each part: in-container, beside this file, makes those.
"""

import argparse
import filecmp
import html
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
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
SOURCE = Path(__file__).resolve().parents[2]
RELEASE_0_1_0 = "65cb05e"
PICTURES = sorted(Path("/media").glob("pictures-*"))
PYTHON = "/opt/photodrop/bin/python"
FORMATS = {"jpg", "heic", "avif", "png", "webp", "tif", "gif", "bmp", "jxl", "dng"}
LEVELS = {"error": 3, "warning": 4, "info": 6}


class Failed(Exception):
    pass


class Page:
    """A page of the manual, which knows which of its shell blocks nobody has asked for yet."""

    def __init__(self, path):
        self.path = path
        self.text = (SOURCE / path).read_text()
        self._sections = {}
        for section in re.split(r"^#{1,2} ", self.text, flags=re.M)[1:]:
            found = re.findall(r"^ *```sh\n(.*?)^ *```", section, re.M | re.S)
            self._sections[section.partition("\n")[0]] = [*map(textwrap.dedent, found)]
        self._unused = {block for blocks in self._sections.values() for block in blocks}

    def block(self, heading, number):
        block = self._sections[heading][number]
        self._unused.discard(block)
        return block

    def follow(self, heading, *numbers, typed=""):
        """Run a section's blocks as its reader would: in the clone, as a user who has sudo."""
        numbers = numbers or range(len(self._sections[heading]))
        check(f"{self.path} has commands under {heading!r}", numbers)
        script = "".join(self.block(heading, number) for number in numbers)
        return run(f"cd {CLONE}\n{script}", "keeper", typed)

    def check_all_was_run(self):
        check(f"no block of {self.path} was left out {[*self._unused]}", not self._unused)


README, STARTING = Page("README.md"), Page("docs/getting-started.md")
INSTALL, UPGRADING, TV = (Page(f"docs/{name}.md") for name in ("install", "upgrading", "tv"))


def as_user(script, user):
    return ["runuser", "-u", user, "--", "bash", "-euo", "pipefail", "-c", script]


def attempt(script, user="root", typed=""):
    options = {"capture_output": True, "text": True, "errors": "replace", "cwd": "/"}
    return subprocess.run(as_user(script, user), input=typed, **options)


def run(script, user="root", typed=""):
    result = attempt(script, user, typed)
    if result.returncode:
        raise Failed(f"{script}\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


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


def http_status(token="", route="status"):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(f"http://127.0.0.1:8470/api/{route}", headers=headers)
    try:
        with urllib.request.urlopen(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code
    except urllib.error.URLError:
        return None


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


def draw(file, user="root", python=PYTHON):
    """A photo of 30 June 2024. The noise is the same each time, so its name goes into it too."""
    script = f"""
from PIL import Image
exif = Image.Exif()
exif.get_ifd(0x8769)[0x9003] = "2024:06:30 12:00:00"
Image.effect_noise((1600, 1200), 40).save("{file}", comment="{file}", exif=exif)"""
    run(f"umask 007; {python} -", user, script)


def film(file):
    script = f"""
import av
from PIL import Image
with av.open("{file}", "w") as video:
    stream = video.add_stream("h264", rate=10, width=320, height=240)
    for _ in range({len(str(file))}):  # so that videos differ
        video.mux(stream.encode(av.VideoFrame.from_image(Image.effect_noise((320, 240), 40))))
    video.mux(stream.encode())"""
    run(f"{PYTHON} -", typed=script)


def drop_photo(name):
    """As alice, for her and the share's group only. Returns where its thumbnail will be."""
    draw(DROP / name, "alice")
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


def furnish():
    """All that the pages take for granted: a user who has sudo, and a clone."""
    attempt("systemctl is-system-running --wait")
    print(run("systemctl --version").splitlines()[0], run(f"git -C {SOURCE} rev-parse --short @"))
    run(f"""
        useradd -m keeper
        echo 'keeper ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/keeper
        git clone -q {SOURCE} {ORIGIN}; git -C {ORIGIN} checkout -qB main
        git clone -q {ORIGIN} {CLONE}
        chown -R keeper: {ORIGIN} {CLONE}
    """)


def readme_requirements():
    run(re.search(r"`(sudo apt-get [^`]+)`", README.text)[1], "keeper")
    run("rm /etc/sudoers.d/keeper")  # the rest is for an ordinary user


def photodrop_below(pid: int) -> int:
    while Path(f"/proc/{pid}/comm").read_text() != "photodrop\n":
        pid = int(run(f"pgrep --oldest --parent {pid}"))
    return pid


def readme_run():
    home = CLONE.parent
    run(f"mkdir -p {home}/Pictures/trip", "keeper")
    command = as_user(f"cd {CLONE}\n{README.block('photodrop', 0)}", "keeper")
    with subprocess.Popen(command) as shell:
        wait("the page", lambda: shell.poll() is not None or http_status() == 200, 300)
        check("it installs and keeps running", shell.poll() is None)
        draw(home / "Pictures/trip/IMG_1.JPG", "keeper", CLONE / ".venv/bin/python")
        files = [home / path for path in re.findall(r"`~/(renditions/\S+)`", README.text)]
        check("the README names three renditions", len(files) == 3)
        soon("they are made", lambda: all(file.exists() for file in files))
        check("status and doctor work", "Backlog" in README.follow("What you get", 0))
        os.kill(photodrop_below(shell.pid), signal.SIGINT)
        check("Ctrl-C stops it cleanly", shell.wait(60) == 0)
    files[0].unlink()
    README.follow("What you get", 1)
    check("once does what is left", files[0].exists())
    README.block("photodrop", 1)  # the part readme-tests runs it
    README.check_all_was_run()


def readme_tests():
    command = as_user(f"cd {CLONE}\n{README.block('photodrop', 1)}", "keeper")
    check("the tests pass", subprocess.run(command).returncode == 0)


def keep_to_loopback():
    """The guide has its servers listen on every address. Variables beat the settings file."""
    run(f"""
        mkdir -p /run/systemd/system/{{photodrop,smbd}}.service.d
        printf '[Service]\\nEnvironment=PHOTODROP_HTTP__LISTEN=127.0.0.1:8470\\n' \\
          >/run/systemd/system/photodrop.service.d/loopback.conf
        echo 'SMBDOPTIONS=--option=interfaces=127.0.0.1 --option=bindinterfacesonly=yes' \\
          >/etc/default/samba
        ln -s /dev/null {UNITS}/nmbd.service
    """)


def upload(file, name):
    run(f"smbclient //127.0.0.1/photos -U mum%a-password -c 'put {file} drop/{name}'")


def family_nas():
    STARTING.follow("1. Install photodrop")
    STARTING.follow("2. Make the folders")
    STARTING.follow("3. Share the folders", 0)
    STARTING.follow("3. Share the folders", 1, typed="a-password\n" * 2)
    STARTING.follow("4. Write the settings")
    print(STARTING.follow("5. Start photodrop"))

    run("apt-get install -y smbclient; useradd guest")  # stands in for a phone
    run("smbclient //127.0.0.1/photos -U mum%a-password -c 'mkdir drop/mum'")
    draw("/root/photo.jpg")
    upload("/root/photo.jpg", "mum/IMG_1.JPG")
    upload("/root/photo.jpg", "mum/the-same-again.jpg")
    named = re.findall(r"^\| `(\S+\.JPG)` \|", STARTING.text, re.M)
    check("the page names an upload, its copy and a thumbnail", len(named) == 3)
    uploaded, filed, thumb = (SHARE / path for path in named)
    soon("they all appear", lambda: filed.exists() and thumb.exists(), 120)
    wait("the duplicate", lambda: "duplicate" in run("photodrop history"))
    check("the copy is exact", filecmp.cmp(uploaded, filed, shallow=False))
    check("the duplicate is left out", len(renditions(LIBRARY)) == 1)
    for user, can_read in (("mum", True), ("keeper", True), ("guest", False)):
        results = {attempt(f"cat {file}", user).returncode == 0 for file in (filed, thumb)}
        check(f"whether {user} reads the copy and the thumbnail: {can_read}", results == {can_read})
    check("the status commands work", "Backlog" in STARTING.follow("6. Add photos"))
    run("smbclient //127.0.0.1/photos -U mum%a-password -c 'del drop/mum/*'")
    wait("the deletion", lambda: '"imported": 0' in run("photodrop status --json"))
    check("emptying the drop folder costs the library nothing", filed.exists() and thumb.exists())

    owner, viewer = re.findall(r'token = "(.+)"', STARTING.follow("7. Open the page"))
    check("the page needs a token", [*map(http_status, ("", owner, viewer))] == [401, 200, 200])
    check("a viewer cannot read the settings", http_status(viewer, "config") == 403)
    check("nor their file", attempt(f"cat {SETTINGS}", "mum").returncode != 0)
    STARTING.check_all_was_run()


def on_the_tv():
    """What a TV would be offered: each file's content, by its title and its URL's path."""
    browse = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
        <u:Browse xmlns:u="urn:schemas-upnp-org:service:ContentDirectory:1">
        <ObjectID>{}</ObjectID><BrowseFlag>BrowseDirectChildren</BrowseFlag><Filter>*</Filter>
        <StartingIndex>0</StartingIndex><RequestedCount>99</RequestedCount>
        </u:Browse></s:Body></s:Envelope>"""
    action = {"SOAPAction": '"urn:schemas-upnp-org:service:ContentDirectory:1#Browse"'}
    origin, found = "http://127.0.0.1:8200", {}
    for folder in "2$8", "3$B":  # minidlna's "All Video" and "All Pictures"
        request = urllib.request.Request(
            f"{origin}/ctl/ContentDir", browse.format(folder).encode(), action
        )
        with suppress(OSError), urllib.request.urlopen(request) as response:
            items = html.unescape(response.read().decode())
            for title, path in re.findall(r"<dc:title>(.*?)<.*?(/MediaItems/[\w.]+)", items):
                with urllib.request.urlopen(origin + path) as file:
                    found[title, path] = file.read()
    return found


def television():
    def is_offered(name):
        files = [*OUTPUT.glob(f"*/2*/*/{name}")]
        return any(file.read_bytes() in on_the_tv().values() for file in files)

    TV.follow("1. Make a copy of every video")
    # The machine's only network is its loopback, which minidlna passes over unless it is named.
    run("""
        mkdir /run/systemd/system/minidlna.service.d
        printf '[Service]\\nEnvironment="DAEMON_OPTS=-i lo"\\n' \\
          >/run/systemd/system/minidlna.service.d/loopback.conf
    """)
    TV.follow("2. Install minidlna")
    soon("minidlna serves an earlier photo", lambda: is_offered("IMG_1.JPG"))
    SETTINGS.write_text(SETTINGS.read_text().replace("[library]", "[library]\nquiet_seconds = 1"))
    run("systemctl reload photodrop")
    draw("/root/later.jpg")
    upload("/root/later.jpg", "mum/later.jpg")
    soon("and one that comes later", lambda: is_offered("later.jpg"))
    for name in "first.mov", "second.mov":
        film(f"/root/{name}")
        upload(f"/root/{name}", f"mum/{name}")
        soon(f"and the copy of {name}", lambda name=name: is_offered(f"{name}.mp4"))
    check(f"each once: {[*on_the_tv()]}", len(on_the_tv()) == 6)
    TV.check_all_was_run()


def separate_disk():
    run(f"""
        install -d {SHARE} {DISK}
        echo '{DISK} {SHARE} none bind,noauto' >>/etc/fstab
        systemctl daemon-reload
        mount {SHARE}
    """)


def install():
    INSTALL.follow("Install")
    run("useradd -G photos alice; useradd -G photos bob; useradd guest")
    check("it is ready", (unit("Type"), unit("SubState")) == ("notify", "running"))
    check("it answers at once", '"ok"' in troubles())
    check("it is enabled", unit("UnitFileState") == "enabled")
    check(f"status line: {unit('StatusText')}", unit("StatusText").startswith("Backlog 0"))
    check("the page's status commands work", "Backlog 0" in INSTALL.follow("See how it is doing"))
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
    thumb, pid = drop_photo("reloaded.jpg"), unit("MainPID")
    wait("the rendition", thumb.exists)
    with settings_with("[renditions.thumb]\nsize = 100"):
        INSTALL.follow("Changing the settings")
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
        INSTALL.follow("Changing the settings")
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


def extras():
    save = f"import pillow_jxl, PIL.Image; PIL.Image.new('RGB', (64, 64)).save('{DROP}/extra.jxl')"
    INSTALL.follow("RAW and JPEG XL")
    run(f'{PYTHON} -c "{save}"', "alice")
    soon("a JPEG XL is rendered", (OUTPUT / "thumb/extra.jxl.jpg").exists)
    with urllib.request.urlopen("http://127.0.0.1:8470/metrics") as response:
        check("JPEGs stay in planes", re.search(rb'fast_paths="[^"]*turbojpeg', response.read()))


def decoders():
    pid, lines = unit("MainPID"), journal()
    staged = Path("/media/rehearsal")
    for number, folder in enumerate(PICTURES):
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
    run(f"umount --recursive {DROP}/samples")
    wait("the daemon to see that", lambda: "degraded" in troubles())
    run("photodrop prune")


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
    INSTALL.follow("A token")
    secret = Path("/etc/photodrop.token").read_text().strip()
    check(
        "its user cannot read the file", attempt("cat /etc/photodrop.token", "photodrop").returncode
    )
    check("the credential guards the API", (http_status(), http_status(secret)) == (401, 200))
    lines = journal()
    INSTALL.follow("Changing the settings")
    soon("a reload works with token_file set", lambda: "reloaded" in lines(LEVELS["info"]))
    check("and keeps the token", (http_status(), http_status(secret)) == (401, 200))
    check("the status commands find it", "Backlog" in INSTALL.follow("See how it is doing"))


def upgrade():
    drop_photo("before-upgrade.jpg")
    wait("its rendition", (OUTPUT / "thumb/before-upgrade.jpg").exists)
    wait("the backlog", lambda: '"backlog": 0' in run("photodrop status --json"))
    # With the same version number, as most commits have.
    run(
        f"""cd {ORIGIN}
        touch daemon/photodrop/upgraded.py
        sed -i 's/^Description=.*/& (upgraded)/' systemd/photodrop.service
        git add . && git -c user.name=keeper -c user.email=keeper@localhost commit -qm Upgrade""",
        "keeper",
    )
    lines = journal()
    UPGRADING.follow("The service")
    run(f"{PYTHON} -c 'import photodrop.upgraded'")
    check("the new code and unit are in place", "upgraded" in unit("Description"))
    check("the old daemon stopped cleanly", "Deactivated successfully" in lines())
    soon("the new one renders", drop_photo("upgraded.jpg").exists)
    wait("the backlog", lambda: unit("StatusText").startswith("Backlog 0"))
    wait("the photo's line", lambda: "upgraded.jpg" in lines())
    check("and redoes nothing", lines().count('"rendered"') == 1)


def upgrade_from_0_1_0():
    run(f"git -C {CLONE} reset -q --hard {RELEASE_0_1_0}", "keeper")
    INSTALL.follow("Install")
    run("useradd -G photos alice")
    check("0.1.0 is installed", "0.1.0" in run("photodrop --version"))
    thumb = drop_photo("old.jpg")
    wait("0.1.0's rendition", lambda: "done 1" in unit("StatusText"))
    before = thumb.stat().st_ino, thumb.read_bytes()
    UPGRADING.follow("From 0.1.0 to 0.2.0")
    check("the catalog is saved", Path("/var/backups/photodrop-0.1.0/catalog.db").exists())
    UPGRADING.follow("The service")
    check("the release is a later one", "0.1.0" not in run("photodrop --version"))
    film(DROP / "clip.mov")
    soon("a video gets a poster", (OUTPUT / "thumb/clip.mov.jpg").exists)
    wait("the backlog", lambda: unit("StatusText").startswith("Backlog 0, done 2"))
    check("the old rendition is kept", (thumb.stat().st_ino, thumb.read_bytes()) == before)
    check("the new unit lets workers use Landlock", "Landlock" in run("photodrop status"))
    UPGRADING.check_all_was_run()


def library():
    INSTALL.follow("A library")
    SETTINGS.write_text(f"{SETTINGS.read_text()}quiet_seconds = 1\n")
    run("systemctl reload photodrop")
    soon("the inbox is emptied", lambda: not [*DROP.glob("*.jpg")])
    renamed = next(LIBRARY.rglob("reloaded.jpg"))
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
    # The next step compares the output, so the inbox's old renditions have to be gone.
    wait("the sweep", lambda: not [*OUTPUT.glob("*/_inbox/**/*.jpg")])


def removal():
    before = renditions(DROP), renditions(OUTPUT)
    INSTALL.follow("Removing")
    check("the unit is gone", unit("LoadState") == "not-found")
    left = run(f"find /etc /opt /usr/local /var/lib -name '*photodrop*' ! -path '{DISK}/*'")
    left += attempt("grep photodrop /etc/passwd /etc/group").stdout
    check(f"no file, user or group is left {left}", not left)
    check("photos and renditions stay", (renditions(DROP), renditions(OUTPUT)) == before)


PARTS = {
    "readme": [readme_requirements, readme_run],
    "readme-tests": [readme_requirements, readme_tests],
    "getting-started": [keep_to_loopback, family_nas, television],
    "install": [install, extras, reloading, token, library, removal, INSTALL.check_all_was_run],
    "upgrading": [upgrade_from_0_1_0, upgrade],
    "faults": [
        separate_disk,
        install,
        leases_and_permissions,
        journal_levels,
        bad_settings,
        mounts,
    ],
    "restarts": [install, restarts],
    "decoders": [install, extras, decoders],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--this-machine-is-disposable", action="store_true", required=True)
    parser.add_argument("part", choices=PARTS)
    part = parser.parse_args().part
    if SHARE.exists() or SETTINGS.exists() or shutil.which("photodrop"):
        parser.error(f"this machine already has photodrop or {SHARE}")
    if part == "decoders" and not PICTURES:
        parser.error("this part needs PICTURES, folders that between them hold every format")

    try:
        for step in furnish, *PARTS[part]:
            print(step.__name__.replace("_", " "), flush=True)
            step()
    except Failed as failure:
        print(f"FAILED  {failure}\n{run('journalctl -u photodrop -u minidlna -n 40 --no-pager')}")
        return 1
    print(f"{part}: all passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
