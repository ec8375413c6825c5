from photodrop.watch.hints import Hints, HintUrgency


def test_a_burst_collapses_into_folders_that_still_cover_it():
    hints = Hints(lambda _: None, limit=10)
    paths = [f"card/{n % 50}/{n}.jpg" for n in range(1000)]
    for path in paths:
        hints.add(path)
    batch = hints.take()
    assert len(batch.files) + len(batch.folders) <= 20
    assert batch.outermost_folders() == ["card"]


def test_the_loop_is_woken_once_for_each_rise_in_urgency():
    wakes = []
    hints = Hints(wakes.append)
    for urgency in (
        HintUrgency.SOON,
        HintUrgency.SOON,
        HintUrgency.NOW,
        HintUrgency.NOW,
        HintUrgency.SOON,
    ):
        hints.add("a.jpg", urgency=urgency)
    hints.take()
    hints.add("a.jpg", urgency=HintUrgency.SOON)
    assert wakes == [HintUrgency.SOON, HintUrgency.NOW, HintUrgency.SOON]


def test_the_latest_file_comes_last():
    hints = Hints(lambda _: None)
    hints.add("a", "b", "a")
    assert list(hints.take().files) == ["b", "a"]
