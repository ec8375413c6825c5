import errno
import fcntl
import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

from photodrop.watch.reader import NotAFile, StillBeingWritten, open_photo
from tests.needs import need

CONTENT = bytes(range(256)) * 100
NOBODY = 65534


@pytest.fixture
def root():
    # Not tmp_path, whose parents another user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (Path(folder) / "trip").mkdir()
        (Path(folder) / "trip/a.jpg").write_bytes(CONTENT)
        yield Path(folder)


@pytest.fixture
def photo(root):
    return root / "trip/a.jpg"


def read(root, path="trip/a.jpg", **options):
    with open_photo(str(root), path, **options) as opened:
        return opened.read()


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **options)


@contextmanager
def as_nobody():
    need(os.geteuid() == 0, "needs root, to act as another user")
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def test_a_finished_photo_is_read_whole_under_a_lease(root, photo):
    with open_photo(str(root), "trip/a.jpg") as opened:
        assert opened.leased
        assert opened.stat == photo.stat()
        assert opened.head(10) == CONTENT[:10]
        assert opened.read() == CONTENT
        assert opened.head(10**6) == CONTENT


def test_an_empty_file_reads_as_empty(root, photo):
    photo.write_bytes(b"")
    assert read(root) == b""


def test_reading_holds_one_copy_of_the_photo(root, photo):
    os.truncate(photo, 8_000_000)
    tracemalloc.start()
    try:
        assert len(read(root)) == 8_000_000
        assert tracemalloc.get_traced_memory()[1] < 9_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [b"caf\xe9.jpg", b"two\nlines.jpg", b"..jpg", b"x" * 255])
def test_any_legal_name_is_read(root, photo, name):
    photo.rename(root / os.fsdecode(name))
    assert read(root, os.fsdecode(name)) == CONTENT


def test_reading_changes_none_of_the_times(root, photo):
    os.utime(photo, (1000, 2000))  # so old that even relatime would update it
    before = photo.stat()
    read(root)
    assert (photo.stat().st_atime, photo.stat().st_ctime_ns) == (1000, before.st_ctime_ns)


def test_a_photo_is_refused_until_its_writer_closes_it(root, photo):
    with photo.open("ab"), pytest.raises(StillBeingWritten):
        read(root)
    assert read(root) == CONTENT


def test_another_reader_is_no_obstacle(root, photo):
    with photo.open("rb"), open_photo(str(root), "trip/a.jpg"):
        assert read(root) == CONTENT


def test_a_file_servers_write_lease_is_not_waited_for(root, photo):
    code = """if True:
        import fcntl, signal, sys
        signal.signal(signal.SIGIO, signal.SIG_IGN)
        file = open(sys.argv[1], "r+b")
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        print(flush=True)
        sys.stdin.read()
    """
    with python(code, photo, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline()
        with pytest.raises(StillBeingWritten):
            read(root)


def test_a_new_writer_is_noticed_kills_nobody_and_gets_its_turn(root, photo):
    def read_until_refused(opened):
        while True:
            opened.read()
            time.sleep(0.002)

    with open_photo(str(root), "trip/a.jpg") as opened:
        writer = python("import sys; open(sys.argv[1], 'ab').write(b'more')", photo)
        with pytest.raises(StillBeingWritten, match="opening it"):
            read_until_refused(opened)
        assert photo.stat().st_size == len(CONTENT)
    assert writer.wait() == 0
    assert read(root) == CONTENT + b"more"


def test_nothing_stays_open_or_leased_whatever_happens(root, photo):
    before = os.listdir("/proc/self/fd")
    read(root)
    for path in ("trip", "trip/missing.jpg", "trip/a.jpg/b.jpg"):
        with pytest.raises((NotAFile, FileNotFoundError)):
            read(root, path)
    with pytest.raises(ZeroDivisionError), open_photo(str(root), "trip/a.jpg"):
        raise ZeroDivisionError
    with open(os.open(photo, os.O_WRONLY | os.O_NONBLOCK), "wb"), pytest.raises(StillBeingWritten):
        read(root)
    assert os.listdir("/proc/self/fd") == before


def test_an_untrusted_lease_is_not_taken(root, photo):
    with photo.open("ab"), open_photo(str(root), "trip/a.jpg", trust_lease=False) as opened:
        assert not opened.leased
        assert opened.read() == CONTENT


def overwrite_keeping_size_and_date(photo):
    before = photo.stat()
    while photo.stat().st_ctime_ns == before.st_ctime_ns:  # the clock may tick slowly
        photo.write_bytes(CONTENT[::-1])
        os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: os.truncate(photo, 10),
        lambda photo: os.truncate(photo, 10**6),
        overwrite_keeping_size_and_date,
    ],
)
def test_without_a_lease_a_change_is_still_noticed(root, photo, change):
    with open_photo(str(root), "trip/a.jpg", trust_lease=False) as opened:
        change(photo)
        with pytest.raises(StillBeingWritten):
            opened.read()


def test_another_users_photo_is_read_without_a_lease(root, photo):
    photo.chmod(0o644)
    photo.parent.chmod(0o711)
    with as_nobody(), open_photo(str(root), "trip/a.jpg") as opened:
        assert not opened.leased
        assert opened.read() == CONTENT


def test_a_forbidden_photo_is_a_permission_error_that_names_it(root, photo):
    photo.chmod(0o600)
    with as_nobody(), pytest.raises(PermissionError) as raised:
        read(root)
    assert raised.value.filename == str(photo)


def test_a_filesystem_without_leases_is_read_without_one(root, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "no leases here")

    monkeypatch.setattr(fcntl, "fcntl", refuse)
    with open_photo(str(root), "trip/a.jpg") as opened:
        assert not opened.leased
        assert opened.read() == CONTENT


@pytest.mark.parametrize("path", ["trip/b.jpg", "elsewhere/a.jpg"])
def test_a_missing_photo_is_not_found(root, path):
    with pytest.raises(FileNotFoundError):
        read(root, path)


def make_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))


def make_device(path):
    need(os.geteuid() == 0, "needs root, to make a device")
    # No driver has this number, so opening it would be an OSError.
    os.mknod(path, stat.S_IFCHR | 0o644, os.makedev(0, 1))


@pytest.mark.parametrize(
    "make",
    [
        os.mkfifo,
        os.mkdir,
        make_socket,
        make_device,
        lambda path: path.symlink_to("trip/a.jpg"),
        lambda path: path.symlink_to("nowhere"),
        lambda path: path.symlink_to(path.name),
    ],
)
@pytest.mark.parametrize("trust_lease", [True, False])
def test_only_a_regular_file_is_opened(root, make, trust_lease):
    make(root / "odd.jpg")
    with pytest.raises(NotAFile):
        read(root, "odd.jpg", trust_lease=trust_lease)


def test_a_link_among_the_folders_is_not_followed(root):
    (root / "trip/again").symlink_to(root)
    with pytest.raises(NotAFile):
        read(root, "trip/again/trip/a.jpg")


def test_a_path_cannot_climb_out_of_the_root(root, photo):
    for path in ("../trip/a.jpg", str(photo), ""):
        with pytest.raises(NotAFile):
            read(root / "trip", path)


def test_the_root_itself_may_be_a_link(root, tmp_path):
    (tmp_path / "drop").symlink_to(root)
    assert read(tmp_path / "drop") == CONTENT


@pytest.mark.parametrize("swapped", ["trip", "trip/a.jpg"])
@pytest.mark.parametrize("step", range(4))
def test_a_swap_for_a_link_at_any_step_never_leads_outside(
    root, tmp_path, monkeypatch, swapped, step
):
    (tmp_path / "trip").mkdir()
    (tmp_path / "trip/a.jpg").write_bytes(b"outside")
    real_open, steps = os.open, iter(range(100))

    def swap_then_open(*arguments, **options):
        if next(steps) == step:
            (root / swapped).rename(root / "aside")
            (root / swapped).symlink_to(tmp_path / swapped)
        return real_open(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", swap_then_open)
        try:
            outcome = read(root)
        except NotAFile:
            outcome = None
    assert (root / swapped).is_symlink()
    assert outcome in (CONTENT, None)
