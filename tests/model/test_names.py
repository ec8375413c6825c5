import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photodrop.model.names import output_path

JPEG = (".jpg", ".jpeg")


def name(photo, taken=(), extensions=JPEG):
    def is_free(path):
        return path not in taken

    return output_path("high", photo, extensions, can_be_folder=is_free, can_be_file=is_free)


@pytest.mark.parametrize(
    ("photo", "output"),
    [
        ("trip/IMG_1.JPG", "high/trip/IMG_1.JPG"),
        ("a.JpEg", "high/a.JpEg"),
        ("trip/IMG_1.HEIC", "high/trip/IMG_1.HEIC.jpg"),
        ("jpg", "high/jpg.jpg"),
        ("a.jpg/b", "high/a.jpg/b.jpg"),
    ],
)
def test_the_extension_is_kept_or_appended(photo, output):
    assert name(photo) == output


def test_a_jpeg_gets_another_formats_extension_appended():
    assert name("a.jpg", extensions=(".webp",)) == "high/a.jpg.webp"


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary(min_size=1, max_size=8), st.integers(1, 255))
def test_any_name_has_outputs_that_fit_and_differ(piece, length):
    photo = os.fsdecode((b"x" + piece * 255)[:length]).replace("/", "_")
    taken = []
    for _ in range(3):
        taken.append(name(photo, taken))
    assert len(set(taken)) == 3
    for path in taken:
        assert len(os.fsencode(path.removeprefix("high/"))) <= 255
        assert path.lower().endswith(JPEG)
