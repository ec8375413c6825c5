import math

import pytest

from photodrop.pool import QueueFull
from photodrop.pool.queue import BoundedQueue


def drain(queue):
    order = []
    while queue:
        order.append(queue.first())
        queue.discard(order[-1])
    return order


def test_a_reprioritized_key_keeps_its_order_of_arrival():
    queue = BoundedQueue(3)
    for key, priority in {"a": 1, "b": 2, "c": 1}.items():
        queue.add(key, priority)
    queue.reprioritize("b", 1)
    assert queue.add("d", 0) == "c"
    with pytest.raises(QueueFull):
        queue.add("e", 1)
    assert drain(queue) == ["d", "a", "b"]


def test_a_priority_of_the_wrong_kind_is_refused_and_changes_nothing():
    queue = BoundedQueue(2)
    queue.add("a", 2)
    queue.add("b", 1)
    with pytest.raises(TypeError):
        queue.add("c", "urgent")
    with pytest.raises(TypeError):
        queue.reprioritize("a", "urgent")
    assert drain(queue) == ["b", "a"]


def test_priorities_that_clash_only_deep_in_the_heap_go_by_arrival():
    queue = BoundedQueue(5)
    for key, priority in {"z": (9, 0), "a": (1, "text"), "b": (1, 0), "c": (1, None)}.items():
        queue.add(key, priority)
    assert drain(queue) == ["a", "b", "c", "z"]


def test_every_change_takes_a_logarithmic_number_of_comparisons():
    comparisons = []

    class Counted(int):
        def __lt__(self, other):
            comparisons.append(1)
            return int(self) < int(other)

    size = 4096
    queue = BoundedQueue(size)
    for key in range(size):
        queue.add(key, Counted(key))
    for change in (
        lambda: queue.reprioritize(size // 2, Counted(-1)),
        lambda: queue.add("new", Counted(-2)),
        lambda: queue.discard(size // 3),
    ):
        comparisons.clear()
        change()
        assert 0 < len(comparisons) < 8 * math.log2(size)
