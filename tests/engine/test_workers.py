import pytest

from photodrop.engine import workers_that_fit
from photodrop.engine.workers import share_out


@pytest.mark.parametrize("budget", [5 * 10**8, 2 * 10**9, 12 * 10**9])
def test_the_workers_that_fit_can_all_render_a_phone_photo_within_the_budget(budget):
    workers = workers_that_fit(budget)
    shares = share_out(budget, workers)
    assert shares.usual_grant >= 170 * 10**6
    assert workers * shares.usual_grant <= shares.for_jobs
    assert workers * shares.kept_by_worker + shares.for_jobs < budget
