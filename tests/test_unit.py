"""The systemd unit, without a running systemd. systemd/check/ tries it under one."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import need_tool

UNIT = Path(__file__).resolve().parents[1] / "systemd/photodrop.service"
PAGE = UNIT.parents[1] / "docs/install.md"
DROP_INS = re.findall(r"\.conf <<'END'\n(.*?)^END", PAGE.read_text(), re.M | re.S)


def analyze(*arguments):
    command = [need_tool("systemd-analyze"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture
def verify(tmp_path):
    def verify(*additions):
        # The program has to exist.
        text = UNIT.read_text().replace("/opt/photodrop/bin/photodrop", sys.executable)
        (tmp_path / UNIT.name).write_text("\n".join([text, *additions]))
        # Without this option, a misspelt key passes.
        return analyze("verify", "--recursive-errors=no", tmp_path / UNIT.name)

    return verify


def test_the_unit_is_valid_with_the_documented_drop_ins(verify):
    assert DROP_INS
    result = verify(*DROP_INS)
    assert result.returncode == 0, result.stdout


def test_a_misspelt_key_would_be_noticed(verify):
    assert verify("[Service]\nProtectHom=yes").returncode != 0


def test_exposure_is_at_most_two():
    result = analyze("security", "--offline=yes", "--threshold=20", UNIT)
    assert result.returncode == 0, result.stdout
