"""Arithmetic on the eight ways to turn and mirror a picture, as EXIF numbers them."""

# Each as a number of quarter turns to the left: plain, and followed by a swap of the sides.
_TURNED, _MIRRORED = (1, 8, 3, 6), (2, 7, 4, 5)
SIDES_SWAPPED, TOP_AND_BOTTOM_SWAPPED = 2, 4
# The turns that reverse the stored rows, and those that reverse the stored columns.
REVERSING = (2, 3, 7, 8), (3, 4, 6, 7)


def of_quarter_turns(to_the_left: int) -> int:
    return _TURNED[to_the_left % 4]


def combined(first: int, second: int) -> int:
    """The one turn that does what these two do in this order."""
    (quarters, is_mirrored), (more, mirrors) = _parts(first), _parts(second)
    quarters += -more if is_mirrored else more  # a mirror image turns the other way
    return (_MIRRORED if is_mirrored != mirrors else _TURNED)[quarters % 4]


def undoing(orientation: int) -> int:
    return {6: 8, 8: 6}.get(orientation, orientation)


def _parts(orientation: int) -> tuple[int, bool]:
    is_mirrored = orientation in _MIRRORED
    return (_MIRRORED if is_mirrored else _TURNED).index(orientation), is_mirrored
