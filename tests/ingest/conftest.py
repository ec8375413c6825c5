import pytest

from photodrop.cli.wiring import make_config
from photodrop.settings import load_settings


@pytest.fixture
def config(rig):
    return make_config(load_settings(None, {"drop": rig.drop, "output": rig.out}))
