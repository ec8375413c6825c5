import os
import subprocess
import sys

import psutil
import pytest

from photodrop.pool.oom import OomWitness
from photodrop.pool.resources import usable_cores, usable_memory, yield_to_others

MB = 1 << 20
V2 = ("0::/system.slice/app.service", "/", "cgroup2 cgroup2 rw")
V1 = ("4:cpu,memory:/system.slice/app.service\n0::/", "/", "cgroup cgroup rw,cpu,memory")
V1_CONTAINER = ("4:cpu,memory:/docker/abc", "/docker/abc", "cgroup cgroup rw,cpu,memory")
OWN = "system.slice/app.service"


@pytest.fixture
def machine(tmp_path):
    """Lays out the kernel's files, and returns the stand-in for /proc."""

    def lay_out(layout, files):
        groups, root, kind = layout
        mount = str(tmp_path / "control groups").replace(" ", r"\040")
        files = {f"control groups/{name}": text for name, text in files.items()} | {
            "self/cgroup": groups,
            "self/mountinfo": f"1 0 8:1 / / rw - ext4 a rw\n2 1 0:3 {root} {mount} rw - {kind}",
            "vmstat": "oom_kill 99",
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return str(tmp_path)

    return lay_out


@pytest.mark.parametrize(
    ("layout", "files"),
    [
        (V2, {f"{OWN}/memory.max": 64 * MB, "system.slice/memory.max": 128 * MB}),
        (V2, {f"{OWN}/memory.max": "max", "system.slice/memory.max": 64 * MB}),
        (V2, {f"{OWN}/memory.max": 128 * MB, f"{OWN}/memory.high": 64 * MB}),
        (V1, {f"{OWN}/memory.limit_in_bytes": 2**63, "memory.limit_in_bytes": 64 * MB}),
        (V1_CONTAINER, {"memory.limit_in_bytes": 64 * MB}),
    ],
)
def test_the_tightest_memory_limit_applies(machine, layout, files):
    assert usable_memory(machine(layout, files)) == 64 * MB


@pytest.mark.parametrize(
    ("layout", "files", "cores"),
    [
        (V2, {f"{OWN}/cpu.max": "max 100000", "system.slice/cpu.max": "50000 100000"}, 1),
        (V2, {f"{OWN}/cpu.max": "150000 100000"}, 2),
        (V1_CONTAINER, {"cpu.cfs_quota_us": 100000, "cpu.cfs_period_us": 100000}, 1),
        (V1_CONTAINER, {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}, 10_000),
    ],
)
def test_a_cpu_quota_limits_the_cores(machine, layout, files, cores):
    assert usable_cores(machine(layout, files)) == min(cores, len(os.sched_getaffinity(0)))


def test_without_cgroups_the_whole_machine_is_usable(tmp_path):
    assert usable_memory(str(tmp_path)) == psutil.virtual_memory().total
    assert usable_cores(str(tmp_path)) == len(os.sched_getaffinity(0))


async def test_affinity_limits_the_cores(make_pool):
    pool = make_pool()
    await pool.submit((os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))]))
    assert await pool.submit((usable_cores,)) == 1


@pytest.mark.parametrize(
    ("layout", "files", "kills"),
    [
        (V2, {f"{OWN}/memory.events": "oom 7\noom_kill 2\noom_group_kill 0"}, 2),
        (V1, {f"{OWN}/memory.oom_control": "oom_kill_disable 0\noom_kill 3"}, 3),
        (V1, {f"{OWN}/memory.oom_control": "oom_kill_disable 0"}, 99),
    ],
)
def test_out_of_memory_kills_are_read_from_the_nearest_counter(machine, layout, files, kills):
    assert OomWitness(machine(layout, files)).kills() == kills


async def test_a_yielding_worker_is_last_for_cpu_and_disk_and_first_to_be_killed(make_pool):
    pool = make_pool(initializer=yield_to_others)
    worker = psutil.Process(await pool.submit((os.getpid,)))
    assert worker.nice() >= 10
    assert tuple(worker.ionice()) == (psutil.IOPRIO_CLASS_BE, 7)
    with open(f"/proc/{worker.pid}/oom_score_adj") as score:
        assert int(score.read()) >= 800


def test_yielding_carries_on_past_a_step_that_is_refused():
    script = """if True:
        import os, resource
        from photodrop.pool.resources import yield_to_others
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))  # so nothing in /proc can be opened
        yield_to_others()
        print(os.nice(0))
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) >= 10
