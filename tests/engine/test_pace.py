from collections import Counter

from photodrop.engine import Monitor
from photodrop.engine.pace import Pace
from photodrop.model.events import JobEnded, JobEnding, JobStarted, Recounted
from photodrop.model.health import Trouble
from photodrop.model.photo import Priority, State


def test_the_rate_leaves_out_rests_and_jobs_that_end_no_photo():
    now, monitor = 0, Monitor()
    pace = Pace(monitor, lambda: now)
    monitor.emit(Recounted({"": Counter({State.PENDING: 100})}))
    for start in (1000, 5000):
        now = start
        assert pace.rate == 0
        monitor.emit(JobStarted("a.jpg", Priority.LIVE, 0))
        now += 4
        results = (JobEnding.RENDERED, JobEnding.FAILED, JobEnding.RETRIED, JobEnding.CANCELLED)
        for result in results:
            monitor.emit(JobEnded("a.jpg", result))
        assert pace.rate == 0.5
        now += 4
        assert pace.rate == 0.25
        monitor.report(Trouble.PAUSED, "paused")
        monitor.report(Trouble.PAUSED, None)
