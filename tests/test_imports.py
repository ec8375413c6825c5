"""What each kind of process loads. import-linter holds the rules between the packages."""

import subprocess
import sys

import pytest


def loaded_by(*modules):
    script = (
        f"import sys; before = set(sys.modules); import {', '.join(modules)}; "
        "print(*set(sys.modules) - before)"
    )
    names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize(
    "module", ["__main__", "render.plan", "render.fast_paths", "formats.endings"]
)
def test_these_need_only_the_standard_library(module):
    assert loaded_by(f"photodrop.{module}") - sys.stdlib_module_names == {"photodrop"}


@pytest.mark.parametrize("module", ["jobs", "watch.reader"])
def test_these_add_only_the_hash(module):
    assert loaded_by(f"photodrop.{module}") - sys.stdlib_module_names == {"photodrop", "blake3"}


def test_no_command_loads_pillow_or_dask():
    commands = [
        f"photodrop.cli.{name}"
        for name in ("app", "run", "once", "reports", "steering", "doctor", "dry_run")
    ]
    assert not {"PIL", "dask", "distributed"} & loaded_by(*commands)
