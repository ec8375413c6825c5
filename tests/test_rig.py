"""The rig lets no traceback pass unseen."""

import logging
import sys

import pytest

LOG_A_FAULT = """
import logging
from photodrop.telemetry.logs import configure_logging
configure_logging("info")
try:
    raise KeyError("on purpose")
except KeyError:
    logging.exception("started")
"""


def log_a_fault():
    try:
        raise KeyError("on purpose")
    except KeyError:
        logging.exception("caught")


def test_a_commands_traceback_fails_the_test_unless_it_is_the_expected_one(rig):
    rig.expect_traceback("another fault")
    with pytest.raises(AssertionError, match="logged a traceback"):
        rig.command("--version", prepare=log_a_fault)
    rig.expect_traceback("on purpose")
    rig.command("--version", prepare=log_a_fault)


def test_a_daemon_that_is_never_stopped_has_its_log_checked_too(rig):
    rig.start(program=[sys.executable, "-c", LOG_A_FAULT])
    with pytest.raises(AssertionError, match="logged a traceback"):
        rig.close()
