"""Reads what an HEVC stream says of its own size and colours, from its sequence parameter set.

The fields and their order are those of H.265, 7.3.2.2. No decoder tells these before decoding.
"""

from contextlib import suppress
from typing import NamedTuple

_SEQUENCE_PARAMETERS = 33
_LONGEST = 2048  # bytes, which is more than the fields up to the colours can take
_UNSPECIFIED = 2


class HevcStream(NamedTuple):
    size: tuple[int, int]  # of the decoder's output
    cicp: tuple[int, int] | None  # H.273 codes of the primaries and the transfer function


class _Bits:
    """Raises `ValueError` at the end of its data."""

    def __init__(self, data: bytes) -> None:
        self._digits = f"{int.from_bytes(data):0{8 * len(data)}b}"
        self._position = 0

    def take(self, count: int = 1) -> int:
        self._position += count
        if self._position > len(self._digits):
            raise ValueError("it ends early")
        return int(self._digits[self._position - count : self._position], 2)

    def number(self) -> int:
        """An Exp-Golomb code."""
        zeros = self._digits.index("1", self._position, self._position + 32) - self._position
        return self.take(2 * zeros + 1) - 1

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()


def stream_of(configuration: bytes) -> HevcStream | None:
    """From the body of an `hvcC` box. None if that is damaged."""
    bits = _Bits(_sequence_parameters(configuration)[:_LONGEST].replace(b"\0\0\3", b"\0\0"))
    size = cicp = None
    with suppress(ValueError):
        layers = _skip_profile(bits)
        size = _size(bits)
        _skip_coding_tools(bits, layers)
        cicp = _colours(bits)
    return HevcStream(size, cicp) if size else None


def is_grey(configuration: bytes) -> bool:
    """Whether an `hvcC` box gives the chroma format 0."""
    return int.from_bytes(configuration[16:17]) & 3 == 0


def _sequence_parameters(configuration: bytes) -> bytes:
    at = 23  # where the lists of units begin, each of one kind
    while at + 3 <= len(configuration):
        kind, count = configuration[at] & 63, int.from_bytes(configuration[at + 1 : at + 3])
        at += 3
        while count and at < len(configuration):
            start, at = at + 2, at + 2 + int.from_bytes(configuration[at : at + 2])
            if kind == _SEQUENCE_PARAMETERS:
                return configuration[start + 2 : at]
            count -= 1
    return b""


def _skip_profile(bits: _Bits) -> int:
    """Gives the number of temporal layers."""
    bits.take(4)
    lower_layers = bits.take(3)
    bits.take(1 + 96)
    present = [(bits.take(), bits.take()) for _ in range(8 if lower_layers else 0)]
    for has_profile, has_level in present[:lower_layers]:
        if has_profile or has_level:
            bits.take(88 * has_profile + 8 * has_level)
    return lower_layers + 1


def _size(bits: _Bits) -> tuple[int, int]:
    bits.number()  # the set's id
    chroma_format = bits.number()
    if chroma_format == 3:
        bits.take()
    width, height = bits.number(), bits.number()
    if bits.take():  # margins to leave out, counted in samples of colour
        across, down = {1: (2, 2), 2: (2, 1)}.get(chroma_format, (1, 1))
        width -= across * (bits.number() + bits.number())
        height -= down * (bits.number() + bits.number())
    return width, height


def _skip_coding_tools(bits: _Bits, layers: int) -> None:
    bits.skip_numbers(2)  # bit depths
    order_bits = bits.number() + 4
    bits.skip_numbers(3 * (layers if bits.take() else 1) + 6)  # buffering, and block sizes
    if bits.take() and bits.take():
        _skip_scaling_lists(bits)
    bits.take(2)
    if bits.take():  # uncompressed blocks
        bits.take(8)
        bits.skip_numbers(2)
        bits.take()
    _skip_reference_sets(bits)
    for _ in range(bits.number() if bits.take() else 0):  # long-term references
        bits.take(order_bits + 1)
    bits.take(2)


def _skip_scaling_lists(bits: _Bits) -> None:
    # For each size of block: how many lists it has, and how many numbers each of them.
    for lists, numbers in ((6, 16), (6, 64), (6, 65), (2, 65)):
        for _ in range(lists):
            bits.skip_numbers(numbers if bits.take() else 1)


def _skip_reference_sets(bits: _Bits) -> None:
    pictures = 0
    for index in range(bits.number()):
        if index and bits.take():  # it is told as changes to the set before
            bits.take()
            bits.number()
            pictures = sum(bits.take() or bits.take() for _ in range(pictures + 1))
        else:
            pictures = bits.number() + bits.number()
            for _ in range(pictures):
                bits.number()
                bits.take()


def _colours(bits: _Bits) -> tuple[int, int] | None:
    if not bits.take():  # the video usability information, or VUI
        return None
    if bits.take() and bits.take(8) == 255:  # the shape of a pixel
        bits.take(32)
    if bits.take():  # overscan
        bits.take()
    if not bits.take():
        return None
    bits.take(4)  # the television system, and the range
    codes = (bits.take(8), bits.take(8)) if bits.take() else None
    return None if codes == (_UNSPECIFIED, _UNSPECIFIED) else codes
