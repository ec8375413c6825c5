"""The command that adds an extra, for each way in which photodrop can be installed."""

import json
import os
import sys
from importlib import metadata

import pytest

from photodrop import installation
from photodrop.installation import how_to_add, how_to_reinstall

FROM_GIT = {
    "url": "https://example.org/p.git",
    "vcs_info": {"vcs": "git", "requested_revision": "v1"},
}
REBUILD = "go to the folder with photodrop's compose.yaml, and run docker compose build"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a folder look like the running environment, with the extra jxl in it."""

    def install(marker=None, installer="pip", origin=FROM_GIT):
        (record := tmp_path / "photodrop/photodrop-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text(metadata.distribution("photodrop").read_text("METADATA"))
        (record / "INSTALLER").write_text(f"{installer}\n")
        (record / "direct_url.json").write_text(json.dumps(origin))
        if marker:
            (record.parent / marker).touch()
        monkeypatch.syspath_prepend(record.parent)
        monkeypatch.setattr(sys, "prefix", str(record.parent))
        monkeypatch.setattr(sys, "executable", "/my venv/python")
        monkeypatch.setattr(installation, "find_spec", lambda module: module == "pillow_jxl")
        monkeypatch.delenv("SUDO_USER", raising=False)

    return install


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ({}, "run '/my venv/python' -m pip install 'rawpy>="),
        ({"installer": "uv"}, "run uv pip install --python '/my venv/python' 'rawpy>="),
        ({"marker": "pipx_metadata.json"}, "run pipx inject photodrop 'rawpy>="),
        (
            {"marker": "uv-receipt.toml", "installer": "uv"},
            "run uv tool install 'photodrop[jxl,raw] @ git+https://example.org/p.git@v1'",
        ),
        (
            {"marker": "uv-receipt.toml", "installer": "uv", "origin": {"url": "file:///deleted"}},
            "run uv pip install --python '/my venv/python' 'rawpy>=",
        ),
        ({"marker": "container-image"}, f"{REBUILD} --build-arg EXTRAS=jxl,raw && "),
    ],
)
def test_the_command_fits_the_installation(install, kind, advice):
    install(**kind)
    assert how_to_add("raw").startswith(advice)


def test_a_dependency_is_reinstalled_within_its_bounds(install):
    install()
    assert how_to_reinstall("pillow").endswith("install --force-reinstall 'pillow<14,>=13'")


def test_an_environment_of_roots_takes_sudo(install, monkeypatch):
    install()
    monkeypatch.setattr(sys, "prefix", "/")
    monkeypatch.setattr(os, "geteuid", lambda: 999)
    assert how_to_add("raw").startswith("run sudo ")
