"""Photos that are whole, in a worker that may not have the memory for them."""

import io
import resource
import signal

import pillow_heif
import pytest
from PIL import Image

from tests.drawings import photo
from tests.rig import wait_for

SIZE = 6000, 4000


def large(kind, size=SIZE, **options):
    Image.new("RGB", size, "teal").save(encoded := io.BytesIO(), kind, **options)
    return encoded.getvalue()


def large_heic():
    picture = pillow_heif.from_pillow(Image.new("RGB", (4000, 3000), "teal"))
    picture.save(encoded := io.BytesIO(), enc_params={"preset": "ultrafast"})
    return encoded.getvalue()


PHOTOS = {
    "decoded.png": lambda: large("PNG", compress_level=1),
    "progressive.jpg": lambda: large("JPEG", progressive=True),
    "no end marker.jpg": lambda: large("JPEG", progressive=True)[:-2],
    "lossy.webp": lambda: large("WEBP", method=0),
    "a.avif": lambda: large("AVIF", (4000, 3000), speed=10),
    "a.heic": large_heic,
    "read.jpg": lambda: photo() + b"\1" * 60_000_000,
}


@pytest.fixture
def limited(rig):
    """Starts a daemon whose one worker may take only so many more bytes of address space."""

    def start(room):
        daemon = rig.start(workers__min=1, workers__max=1, watch__settle_seconds=0.05)
        daemon.wait_for_metrics({"workers:idle": 1})
        (worker,) = daemon.workers()
        worker.rlimit(resource.RLIMIT_AS, (worker.memory_info().vms + room, resource.RLIM_INFINITY))
        return daemon, worker

    return start


@pytest.mark.parametrize("name", PHOTOS)
def test_running_out_of_memory_is_called_that_and_a_retry_with_more_renders(rig, limited, name):
    daemon, worker = limited(30_000_000)
    rig.add(name, PHOTOS[name]())
    assert daemon.wait_for_log("failed")["reason"].startswith("memory ran out")
    (failed,) = daemon.api("photos?state=failed")["photos"]
    assert "ulimit -v" in failed["advice"]
    assert "replace" not in failed["advice"]

    worker.rlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    daemon.api("retry", {})
    daemon.wait_until_done(1)


def test_a_damaged_photo_is_still_called_damaged_under_a_limit_that_it_fits(rig, limited):
    daemon, _ = limited(400_000_000)
    whole = photo(kind="PNG")
    rig.add("a.png", whole[:100] + b"\xff" * 500 + whole[600:])
    assert "damaged" in daemon.wait_for_log("failed")["reason"]


def test_a_decoder_that_aborts_under_a_memory_limit_has_the_limit_named(rig):
    rig.prefix = ["sh", "-c", 'ulimit -c 0; ulimit -v 4000000; exec "$@"', "-"]
    daemon = rig.start(workers__min=1, workers__max=1)
    daemon.wait_for_metrics({"workers:idle": 1})
    (worker,) = daemon.workers()
    rig.add("a.png", large("PNG", (9000, 9000), compress_level=1))
    wait_for(lambda: worker.memory_info().rss > 100_000_000)
    worker.send_signal(signal.SIGABRT)  # as Rust and C++ do when they cannot allocate
    assert "its memory limit of 4096 MB" in daemon.wait_for_log("retried")["reason"]
