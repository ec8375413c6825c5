"""What can be checked of container/ with no Docker engine. container/check builds and runs it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import need_tool

FOLDER = Path(__file__).parents[1] / "container"


def compose(tmp_path, *arguments, **variables):
    shutil.copy(FOLDER / "example.env", settings := tmp_path / "settings")
    command = [need_tool("docker-compose"), "-f", FOLDER / "compose.yaml", "--env-file", settings]
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path} | variables
    return subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_mounts_only_what_is_there(tmp_path):
    assert "give a token" in compose(tmp_path, "config").stderr
    assert compose(tmp_path, "config", "--services", TOKEN="t").stdout.split() == ["photodrop"]
    ran = compose(tmp_path, "--profile", "monitoring", "config", "--format", "json", TOKEN="t")
    services = json.loads(ran.stdout)["services"]
    mounts = [each for name in ("prometheus", "grafana") for each in services[name]["volumes"]]
    files = [Path(each["source"]) for each in mounts if each["type"] == "bind"]
    assert len(files) == 5
    assert all(file.is_file() for file in files)
    for mount in services["photodrop"]["volumes"]:
        assert f"={mount['target']} " in (FOLDER / "Dockerfile").read_text()


def test_prometheus_takes_its_settings(tmp_path):
    shutil.copy(FOLDER / "prometheus.yml", tmp_path)
    shutil.copy(FOLDER.parent / "config/prometheus/photodrop.rules.yml", tmp_path)
    subprocess.run(
        [need_tool("promtool"), "check", "config", tmp_path / "prometheus.yml"], check=True
    )


def test_the_images_variables_are_all_that_it_takes(rig):
    variables = re.findall(r"PHOTODROP_(\w+)=(\S+)", (FOLDER / "Dockerfile").read_text())
    assert len(variables) == 3
    assert rig.command("config", "--check", **{k.lower(): v for k, v in variables}).returncode == 0


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_the_health_check_follows_the_daemon_and_not_its_folders(rig, host):
    daemon = rig.start(http__token="a-token")
    environment = {"PHOTODROP_HTTP__LISTEN": f"{host}:{daemon.url.rpartition(':')[2]}"}

    def check():
        command = [sys.executable, FOLDER / "healthcheck.py"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    rig.drop.rmdir()
    daemon.wait_for_metrics({"drop_folder_up": 0})
    assert check().returncode == 0
    daemon.stop()
    assert (check().returncode, "Traceback" in check().stderr) == (1, False)
