"""Commands that are given no settings, on a machine that has the service's."""

import json
import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.needs import need
from tests.rig import Rig

WITH_SETTINGS_AT = """
import pathlib, photodrop.cli.service
photodrop.cli.service.SETTINGS_FILE = pathlib.Path({file!r})
from photodrop.__main__ import main
main()
"""


@pytest.fixture
def rig():
    """In a folder that the service's user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        yield (rig := Rig(Path(home)))
        rig.close()


@pytest.fixture
def bare(rig, isolated):
    """Runs a command with no address. The network is the test's own, so the default one is too."""
    (rig.home / "token").write_text("sesame\n")
    file = rig.home / "service.toml"
    file.write_text('drop = "drop"\noutput = "out"\nhttp.token_file = "token"\n')
    program = [sys.executable, "-c", WITH_SETTINGS_AT.format(file=str(file))]
    return lambda *arguments: rig.command(
        *arguments, program=["env", "-u", "PHOTODROP_HTTP__LISTEN", *program]
    )


def install_unit(rig, groups, capabilities):
    """Puts a systemctl on the PATH that answers as systemd 252 does."""
    (program := rig.home / "bin/systemctl").parent.mkdir(exist_ok=True)
    answer = f"AmbientCapabilities={capabilities}\nUser=nobody\nGroup=\n"
    answer += f"SupplementaryGroups={groups}\nLoadState=loaded"
    program.write_text(f"#!/bin/sh\necho '{answer}'\n")
    program.chmod(0o755)
    rig.variables["PATH"] = f"{program.parent}:{os.environ['PATH']}"


@pytest.mark.parametrize("listen", ["127.0.0.1:8470", "127.0.0.1:0"])
def test_the_service_is_found_with_its_token_and_its_port(rig, bare, listen):
    daemon = rig.start(listen=listen, http__token="sesame", queue__capacity=7)
    assert "running" in bare("status").stdout
    assert "queue.capacity = 7" in bare("config").stdout
    assert bare("status", "--listen", daemon.url.removeprefix("http://")).returncode == 1

    daemon.stop()
    ran = bare("status")
    assert (ran.returncode, f"add --config {rig.home}/service.toml" in ran.stderr) == (1, True)


def test_a_daemon_at_the_default_address_comes_before_the_service(rig, bare):
    rig.out = rig.home / "personal"
    rig.start(listen="127.0.0.1:8470")
    assert str(rig.out) in bare("status").stdout
    assert f"{rig.out} is writable" in bare("doctor").stdout


def test_the_services_settings_are_the_ones_to_check(rig, bare):
    rig.drop.rmdir()
    assert f"{rig.drop} does not exist" in bare("config", "--check").stderr


def test_doctor_checks_with_the_services_groups_and_capability(rig, bare):
    need(os.geteuid() == 0, "needs root, to act as another user")
    os.chown(rig.add("theirs.jpg"), 4242, 4242)
    os.chown(rig.drop, 4242, 4242)
    rig.drop.chmod(0o750)

    def verdicts(*folders):
        checks = json.loads(bare("doctor", *folders, "--json").stdout)["checks"]
        return {each["check"]: each["verdict"] for each in checks}

    install_unit(rig, groups="4242", capabilities="cap_lease")
    assert {"drop folder": "ok", "leases": "ok", "test picture": "ok"}.items() <= verdicts().items()
    assert "user" not in verdicts("drop", "another-output")
    install_unit(rig, groups="4242", capabilities="")
    assert verdicts()["leases"] == "warning"
    install_unit(rig, groups="", capabilities="cap_lease")
    assert verdicts()["drop folder"] == "fault"
