import threading

import pytest

from detviz._support.threads import in_parallel


def test_nested_calls_keep_their_order_and_never_wait_for_a_thread():
    def tree(depth):
        return in_parallel(lambda _: tree(depth - 1), range(3)) if depth else 0

    assert tree(5) == [[[[[0] * 3] * 3] * 3] * 3] * 3
    assert in_parallel(str, range(100)) == list(map(str, range(100)))


def test_the_first_failing_item_is_the_one_reported():
    with pytest.raises(ValueError, match="'b'"):
        in_parallel(int, ["1", "b", "c", "d"])


def test_an_interrupt_drops_the_items_not_yet_started():
    started, interrupted = [], threading.Event()

    def work(item):
        started.append(item)
        if threading.current_thread() is threading.main_thread():
            threading.Timer(0.05, interrupted.set).start()
            raise KeyboardInterrupt
        interrupted.wait()

    with pytest.raises(KeyboardInterrupt):
        in_parallel(work, range(1000))
    assert len(started) < 100
    assert in_parallel(abs, [-1, -2]) == [1, 2]
