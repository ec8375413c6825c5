"""Priorities, cancellation and lost workers, in the running daemon."""

import random
import shutil
from contextlib import closing

from photodrop.store.listing import Listing
from tests.drawings import photo
from tests.rig import all_sizes, wait_for

ONE_WORKER = {"workers__min": 1, "workers__max": 1}


def test_backfill_takes_the_latest_photo_first_through_a_small_queue(rig):
    days = random.Random(1).sample(range(1, 1000), 30)
    for day in days:
        rig.add(f"{day}.jpg", mtime=day * 86400)
    log = rig.once(workers__max=1, queue__capacity=4)["log"]
    assert [line["photo"] for line in log] == [f"{day}.jpg" for day in sorted(days, reverse=True)]


def test_new_drops_overtake_a_backfill_that_fills_the_queue_latest_first(rig):
    for number in range(300):
        rig.add(f"old/{number}.jpg")
    daemon = rig.start(queue__capacity=10, **ONE_WORKER)
    daemon.wait_for_log("rendered")
    (worker,) = daemon.workers()
    worker.suspend()
    for count, name in enumerate(["first.jpg", "second.jpg"], 1):
        (rig.home / name).write_bytes(photo(1))
        (rig.home / name).rename(rig.drop / name)
        wait_for(lambda count=count: daemon.metrics()["queue_depth:live"] == count)
    metrics = daemon.metrics()
    assert metrics["queue_depth:live"] + metrics["queue_depth:backfill"] <= 10 < metrics["backlog"]
    started = int(metrics["queue_wait_seconds_count:backfill"])
    worker.resume()

    daemon.wait_until_done(302)
    assert daemon.rendered()[started : started + 2] == ["second.jpg", "first.jpg"]


def test_more_drops_than_the_queue_holds_all_go_before_backfill(rig):
    for number in range(200):
        rig.add(f"old/{number}.jpg")
    daemon = rig.start(queue__capacity=4, **ONE_WORKER)
    daemon.wait_for_log("rendered")
    (worker,) = daemon.workers()
    worker.suspend()
    (card := rig.home / "card").mkdir()
    for number in range(20):
        (card / f"{number}.jpg").write_bytes(photo(1))
    card.rename(rig.drop / "card")
    daemon.wait_for_metrics({"queue_depth:live": 4})
    worker.resume()
    daemon.wait_until_done(220)
    places = [n for n, path in enumerate(daemon.rendered()) if path.startswith("card/")]
    assert places == list(range(places[0], places[0] + 20))


def test_deleting_a_folder_cancels_its_queued_and_running_jobs(rig):
    daemon = rig.start(queue__capacity=5, **ONE_WORKER)
    daemon.freeze_workers(1)
    (card := rig.home / "card").mkdir()
    for number in range(40):
        (card / f"{number}.jpg").write_bytes(photo())
    card.rename(rig.drop / "card")
    daemon.wait_for_metrics({"backlog": 40, "workers:busy": 1, "queue_depth:live": 4})

    shutil.rmtree(rig.drop / "card")
    daemon.wait_for_metrics({"backlog": 0, "photos:gone": 0, "worker_restarts_total:cancel": 1})
    assert daemon.metrics()["jobs_total:cancelled"] >= 5
    rig.add("after.jpg")
    daemon.wait_until_done(1)
    assert set(rig.renditions()) == all_sizes("after.jpg")
    assert daemon.rendered() == ["after.jpg"]


def test_twelve_killed_workers_cost_no_photo_and_are_each_counted(rig):
    data = photo(1, (2400, 1600))
    for number in range(150):
        rig.add(f"{number}.jpg", data)
    daemon = rig.start(workers__max=2)
    chance, killed = random.Random(7), set()
    for done in sorted(chance.sample(range(110), 12)):
        wait_for(lambda done=done: len(daemon.rendered()) >= done)
        alive = wait_for(lambda: [w for w in daemon.workers() if w.pid not in killed])
        victim = chance.choice(alive)
        victim.kill()
        killed.add(victim.pid)
    daemon.wait_until_done(150)
    metrics = daemon.metrics()
    restarts = {name: n for name, n in metrics.items() if name.startswith("worker_restarts") and n}
    assert restarts == {"worker_restarts_total:crash": 12}
    assert (metrics["jobs_total:done"], metrics["jobs_total:failed"]) == (150, 0)
    assert len(rig.renditions()) == 450


def test_a_photo_that_loses_three_workers_fails_until_it_changes(rig):
    rig.add("slow.jpg", photo(1, (4000, 3000)))
    summary = rig.once(status=1, workers__timeout_seconds=0.001)
    assert [line["event"] for line in summary["log"]] == ["retried", "retried", "failed"]
    assert summary["unrendered"][0]["reason"].startswith("3 workers were lost while rendering it")

    assert rig.once(status=1, limits__max_megapixels=400)["log"] == []
    rig.add("slow.jpg")
    assert rig.once()["done"] == 1


def test_a_lost_worker_counts_across_a_restart_and_a_stop_does_not(rig):
    def attempts():
        with closing(Listing(rig.out / ".photodrop/catalog.db")) as catalog:
            return catalog.photo("slow.jpg").attempts

    daemon = rig.start(**ONE_WORKER)
    daemon.freeze_workers(1)
    rig.add("slow.jpg", photo(1, (4000, 3000)))
    daemon.wait_for_metrics({"workers:busy": 1})
    daemon.stop()
    assert attempts() == 0

    daemon = rig.start(workers__timeout_seconds=0.001)
    daemon.wait_for_log("retried")
    daemon.stop()
    lost = len(daemon.logged("retried") + daemon.logged("failed"))
    assert attempts() == lost
    assert len(rig.once(status=1, workers__timeout_seconds=0.001)["log"]) == 3 - lost


def test_workers_that_cannot_start_are_no_photos_fault(rig):
    rig.expect_traceback("this Pillow is broken")
    rig.add("a.jpg")
    (broken := rig.home / "broken").mkdir()
    (broken / "PIL.py").write_text("raise ImportError('this Pillow is broken')")
    rig.prefix = ["env", f"PYTHONPATH={broken}"]
    summary = rig.once(status=1)
    assert (summary["failed"], summary["waiting"]) == (0, 1)
    assert "this Pillow is broken" in summary["troubles"][0]

    daemon = rig.start()
    daemon.wait_for_log("paused until a worker can start")
    shutil.rmtree(broken)
    daemon.wait_until_done(1)
