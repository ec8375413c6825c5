"""What a test needs from the machine. Missing, it is a skip; in CI it is a failure."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_tool(name):
    need(shutil.which(name), f"needs the program {name}")
    return name


def need_shared(path):
    """A file or folder of the sample pictures, which are kept beside the checkout."""
    need((SHARED / path).exists(), f"needs the sample pictures in ../shared/{path}")
    return SHARED / path
