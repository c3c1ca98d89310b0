"""An interrupt ends a call on every thread, and the kernel goes on as if it had never begun."""

import os
import signal
import threading
import time

import pytest
from jupyter_client.manager import run_kernel

import detviz
from detviz._support.interrupts import uninterrupted
from detviz._support.loading import connect
from detviz._support.threads import in_parallel, stop_if_abandoned

# At these the kernel interrupts itself, since a timer would seldom hit them.
WORST_MOMENTS = """
import os, signal, sys, detviz

def interrupt_once(module, event):
    def hook(name, arguments):
        if waiting and name == event and module in str(arguments[0]):
            waiting.clear()
            os.kill(os.getpid(), signal.SIGINT)
    waiting = [True]
    sys.addaudithook(hook)
"""
EVALUATE = """
made = detviz.rasters.synthetic(trees=20)
print(detviz.rasters.search_nms(made.ground_truth, made.tile_predictions, made.tiles).best.f1)
"""
ENDLESS = """
from detviz._support.threads import in_parallel
def endless(_):
    while True:
        in_parallel(abs, range(3))
print("started", flush=True)
in_parallel(endless, range(8))
"""


@pytest.mark.slow
def test_a_real_kernel_is_usable_after_each_interrupt(tmp_path, capsys):
    def run(code, on_output=lambda: None):
        printed = []

        def listen(message):
            if message["content"].get("name") == "stdout":
                printed.append(message["content"]["text"])
                on_output()

        reply = kernel.execute_interactive(code, output_hook=listen, stop_on_error=False, timeout=120)
        return reply["content"].get("ename") or "".join(printed)

    exec(EVALUATE, {"detviz": detviz})
    with run_kernel(cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) as kernel:
        run(WORST_MOMENTS)
        for moment in ('"numpy.matrixlib", "import"', '".nbi", "open"'):  # while importing; inside numba
            assert run(f"interrupt_once({moment})\n{EVALUATE}") == "KeyboardInterrupt"
        assert run(ENDLESS, kernel.parent.interrupt_kernel) == "KeyboardInterrupt"
        assert run(EVALUATE) == capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_query_is_a_keyboard_interrupt():
    def query():
        with connect() as connection:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            connection.execute("SELECT sum(hash(i)) FROM range(100000000000) AS numbers(i)").fetchnumpy()

    with pytest.raises(KeyboardInterrupt):
        query()


def test_an_interrupt_waits_for_the_end_of_a_block():
    def steps():
        with uninterrupted(), uninterrupted():
            signal.raise_signal(signal.SIGINT)
            done.append("inside")
        done.append("after")

    done, handler = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        steps()
    assert (done, signal.getsignal(signal.SIGINT)) == (["inside"], handler)


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core has no helper thread")
def test_a_caller_that_only_waits_for_its_helper_stops_it_too():
    def item(_):
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            try:
                time.sleep(0.05)
                os.kill(os.getpid(), signal.SIGINT)
                for _ in range(1000):
                    time.sleep(0.01)
                    stop_if_abandoned()
            finally:
                ended.append(time.monotonic() - start)

    both, ended, start = threading.Barrier(2), [], time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        in_parallel(item, range(2))
    assert ended[0] < 9
