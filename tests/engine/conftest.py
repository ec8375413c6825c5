import pytest

from photodrop.cli.sources import Sources
from photodrop.cli.wiring import make_config


@pytest.fixture
def config(rig):
    return make_config(Sources(None, {"drop": rig.drop, "output": rig.out}).settings)
