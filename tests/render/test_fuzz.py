import pytest

from tests.render.fuzzing import damaged, exercise, originals


@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_damaged_file_renders_or_is_a_bad_picture():
    pictures = originals()
    assert all(exercise(picture) for picture in pictures)
    rendered = sum(exercise(damaged(pictures, seed)) for seed in range(1500))
    assert 300 < rendered < 1200  # the damage is neither harmless nor always fatal
