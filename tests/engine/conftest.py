import pytest

from tests.engine.harness import config_for


@pytest.fixture
def config(rig):
    return config_for(rig.drop, rig.out)
