import pytest

from tests.sources.family import Family


@pytest.fixture
def family(rig):
    return Family(rig)
