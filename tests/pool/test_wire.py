import pickle
import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from photodrop.pool import wire


def receive(parts):
    head, *rest = parts
    message = wire.Message(bytearray(head))
    for gap, part in zip(message.gaps(), filter(len, rest), strict=True):
        gap[:] = part
    return message.value()


edges = [0, wire.INLINE - 20, wire.LARGE - 20]
sized = st.builds(
    lambda edge, extra: b"x" * (edge + extra), st.sampled_from(edges), st.integers(0, 40)
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(sized, st.booleans()), max_size=4))
def test_any_mix_of_sizes_and_buffers_survives(items):
    value = [pickle.PickleBuffer(data) if as_buffer else data for data, as_buffer in items]
    received = receive(wire.encode(wire.MessageKind.JOB, value))
    assert [bytes(item) for item in received] == [data for data, _ in items]


def test_large_bytes_and_buffers_are_never_copied():
    size = 10_000_000
    data, buffer = b"x" * size, bytearray(size)
    tracemalloc.start()
    try:
        parts = wire.encode(wire.MessageKind.RESULT, [data, data, pickle.PickleBuffer(buffer)])
        _, to_send = tracemalloc.get_traced_memory()
        first, second, third = receive(parts)
        _, to_receive = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert to_send < 0.1 * size
    assert to_receive < 2.1 * size
    assert type(first) is bytes
    assert first is second
    assert (first, third, third.readonly) == (data, buffer, False)
