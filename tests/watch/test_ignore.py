import pytest

from photodrop.watch.ignore import IgnoreRules

RULES = IgnoreRules(["/private", "raw/", "*.png", "!keep.png"], own_folders=["out [1]"])


@pytest.mark.parametrize(
    "path",
    [
        "._a.jpg",
        ".pending-1-a.jpg",
        "~syncthing~a.jpg.tmp",
        "a.jpg.part",
        "a.jpg.CRDOWNLOAD",
        "two\nlines.filepart",
        "trip/@eaDir/a.jpg/thumb.jpg",
        "#recycle/a.jpg",
        "$Recycle.Bin/S-1/a.jpg",
        "private/a.jpg",
        "trip/raw/a.jpg",
        "a.png",
        "out [1]/high/a.jpg",
    ],
)
def test_these_are_never_photos(path):
    assert RULES.hides(path)


@pytest.mark.parametrize(
    "path", ["a.jpg", "party.jpg", "a.part.jpg", "#1.jpg", "trip/private/a.jpg", "raw", "keep.png"]
)
def test_these_may_be(path):
    assert not RULES.hides(path)
