import pytest

from photodrop.cli.wiring import default_workers

GB = 10**9


@pytest.mark.parametrize(("cores", "workers"), [(1, 1), (2, 2), (3, 2), (4, 3), (8, 6), (16, 12)])
def test_the_default_workers_follow_the_cores(cores, workers):
    assert default_workers(cores, 32 * GB) == workers


def test_little_memory_means_fewer_workers_but_never_none():
    assert default_workers(16, 1 * GB) == 3
    assert default_workers(16, GB // 10) == 1
