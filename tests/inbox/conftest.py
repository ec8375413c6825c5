import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.inbox.shelf import Shelf
from tests.inbox.stepped import SteppedFiling
from tests.rig import Rig


@pytest.fixture
def shelf(rig):
    return Shelf(rig, rig.home / "library")


@pytest.fixture
def filing(shelf):
    with closing(SteppedFiling(shelf)) as filing:
        yield filing


@pytest.fixture
def far_shelf(rig, mounts):
    mounts.tmpfs(rig.home / "library")
    return Shelf(rig, rig.home / "library")


@pytest.fixture(params=["shelf", "far_shelf"])
def either_shelf(request):
    """On the inbox's filesystem, and on another."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_rig():
    """A rig that other users can reach, as they cannot pytest's own folders."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home, closing(Rig(Path(home))) as rig:
        rig.home.chmod(0o755)
        yield rig
