"""Kills a filing daemon at random moments, for a test and for the longer benchmark."""

import re
import time

from tests.inbox.shelf import shot
from tests.rig import all_sizes, wait_for


def fill_twice_over(shelf):
    """Gives what the library should come to hold."""
    wanted = {}
    for number in range(150):
        year, name = 2000 + number % 20, f"IMG_{number}.jpg"
        wanted[f"{year}/{year}-05-17/{name}"] = data = shot(number, f"{year}:05:17 12:00:00")
        shelf.add({f"card/{name}": data, f"phone/{number % 7}/{name}": data})
    return wanted


def kill_while_filing(shelf, wanted, count, chance):
    for _ in range(count):
        daemon = shelf.rig.start()
        _wait_for_filings(daemon, chance.randint(1, 150 // count))
        time.sleep(chance.uniform(0, 0.02))  # into the next file's move
        daemon.kill()
        assert {*wanted.values()} <= {*shelf.inbox().values(), *shelf.filed().values()}


def _wait_for_filings(daemon, count):
    def filings():
        return len(re.findall('"event": "(filed|duplicate)"', daemon.log_text()))

    wait_for(lambda: filings() >= count, daemon.log_text)


def require_all_filed(shelf, wanted):
    shelf.rig.once()
    assert (shelf.filed(), shelf.left_in_inbox()) == (wanted, {"card", "phone"})
    assert set(shelf.rig.renditions()) == all_sizes(*wanted)
