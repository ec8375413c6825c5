"""The command line as a newcomer meets it: help, Ctrl-C, and `config --check`."""

import re
import signal
import sys

import pytest
import typer

from photodrop.cli.app import app

COMMANDS = typer.main.get_command(app).commands
# Presses Ctrl-C during an import, in a place where Python can only print the exception.
INTERRUPT_IMPORT = """
import signal, sys

class Interrupts:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def on_event(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        Interrupts()

sys.addaudithook(on_event)
from photodrop.__main__ import main
main()
"""


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_help_shows_no_python_types_and_cuts_no_sentence_short(rig, name):
    ran = rig.command(*filter(None, [name, "--help"]))
    usage, _, rest = ran.stdout.partition("\n")
    assert re.fullmatch(r"Usage: photodrop( \w+)? \[OPTIONS\]( \[?[A-Z]+(\.\.\.)?\]?)*\.*", usage)
    assert not re.search(r"[<>{}\[\]]|\.\.\.", rest)
    assert "Example:\n    photodrop " in rest
    for parameter in COMMANDS[name].params if name else ():
        assert parameter.help[:20] in " ".join(rest.split())


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("ctypes", ["--help"]),
        ("pydantic", ["status"]),
        ("photodrop.cli.reports", ["status"]),
        ("photodrop.cli.run", ["run", "drop", "out"]),
        ("photodrop.cli.once", ["once", "drop", "out"]),
        ("photodrop.cli.doctor.folders", ["doctor", "drop", "out"]),
    ],
)
def test_ctrl_c_during_start_up_is_silent(rig, module, arguments):
    program = [sys.executable, "-c", INTERRUPT_IMPORT.format(module=module)]
    ran = rig.command(*arguments, program=program)
    assert (ran.returncode, ran.stdout, ran.stderr) == (128 + signal.SIGINT, "", "")


def test_checking_the_settings_warns_of_what_is_absent_and_still_passes(rig):
    (file := rig.home / "photodrop.toml").write_text("""
        drop = "dorp"
        output = "disk/out"
        library.path = "photodrop.toml"
        sources.mum.path = "mum"
        sources.dad.path = "drop"
        sources.card = { path = "card", removable = true }
        hooks = [{ on = ["done"], command = ["no-such-program"] }]
    """)
    ran = rig.command("config", "--check", "--config", file)
    assert (ran.returncode, ran.stdout, ran.stderr.count("photodrop: warning: ")) == (0, "", 5)
    for words in (
        "dorp does not exist",
        "disk does not exist",
        "mum) does not exist",
        "photodrop.toml cannot be opened: Not a directory",
        "no-such-program was not found",
    ):
        assert words in ran.stderr
    assert rig.command("config", "--check", drop="drop", output="out").stderr == ""
