from collections import Counter

from photodrop.ingest.board import Board
from photodrop.ingest.events import JobEnded, JobStarted, Recounted, Result, Trouble
from photodrop.ingest.pace import Pace
from photodrop.store.records import Priority, State


def test_the_rate_leaves_out_rests_and_jobs_that_end_no_photo():
    now, board = 0, Board()
    pace = Pace(board, lambda: now)
    board.emit(Recounted(Counter({State.PENDING: 100})))
    for start in (1000, 5000):
        now = start
        assert pace.rate == 0
        board.emit(JobStarted("a.jpg", Priority.LIVE, 0))
        now += 4
        results = (Result.RENDERED, Result.FAILED, Result.RETRIED, Result.CANCELLED)
        board.emit(*(JobEnded("a.jpg", result) for result in results))
        assert pace.rate == 0.5
        now += 4
        assert pace.rate == 0.25
        board.report(Trouble.PAUSED, "paused")
        board.report(Trouble.PAUSED, None)
