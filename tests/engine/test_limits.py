from dataclasses import replace
from datetime import time

import pytest

from photodrop.model.health import Trouble
from photodrop.model.limits import DailyHours, Space
from photodrop.model.photo import State
from photodrop.settings.values import parse_hours, parse_min_free
from tests.engine.test_engine import running, until_done


@pytest.mark.parametrize(
    ("text", "open_hours"),
    [("1:00-06:00", [1, 2, 3, 4, 5]), ("22:00 - 02:00", [0, 1, 22, 23]), ("21:30-24:00", [22, 23])],
)
def test_a_window_holds_its_start_and_not_its_end(text, open_hours):
    assert [hour for hour in range(24) if parse_hours(text).holds(time(hour))] == open_hours


@pytest.mark.parametrize(
    ("text", "least"), [("5GB", 5e9), ("1.5 GiB", 1.5 * 2**30), ("5%", 5e10), ("0", 0), ("0%", 0)]
)
def test_min_free_is_a_size_or_a_share(text, least):
    assert parse_min_free(text).of(Space(0, 10**12)) == least
    assert parse_min_free(text).of(Space(0, 0)) == 0  # a mount that gives no figures


def test_the_default_spares_a_small_disk(config):
    assert [config.min_free.of(Space(0, size)) for size in (10**9, 10**13)] == [2e7, 1e9]


async def test_backfill_starts_by_itself_when_its_hours_come(rig, config, monkeypatch):
    now = time(12)
    monkeypatch.setattr(
        DailyHours, "holds", lambda hours, _, real=DailyHours.holds: real(hours, now)
    )
    rig.add("a.jpg")
    config = replace(config, backfill_hours=parse_hours("22:00-07:00"), heartbeat_seconds=0.02)
    async with running(config) as engine:
        await engine.monitor.until(lambda: Trouble.QUIET_HOURS in engine.monitor.troubles)
        assert (engine.monitor.counts[State.PENDING], engine.status().workers) == (1, ())
        now = time(22)
        await until_done(engine, 1)
        assert not engine.monitor.troubles
