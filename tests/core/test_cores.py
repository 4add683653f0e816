"""Work in other threads and in forked copies gives the same results, and never holds the caller up."""

import os
import sys
import threading
import time

import pytest

from causalrun.core.forks import with_spare_cores
from causalrun.core.threads import side_by_side

forks = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="no core to spare"
)


def test_threads_run_at_the_same_time_and_give_results_in_order():
    barrier = threading.Barrier(3, timeout=60)
    assert side_by_side([lambda n=n: (barrier.wait(), n)[1] for n in range(3)]) == [0, 1, 2]


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_error_in_the_caller_stops_endless_work(error):
    def endless():
        while True:
            time.sleep(0.001)

    def fail():
        raise error

    before = threading.active_count()
    with pytest.raises(error):
        side_by_side([fail, endless, endless])
    assert threading.active_count() == before


def test_a_threads_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        side_by_side([int, lambda: 1 / 0])


@forks
def test_a_copy_takes_work_from_the_front(tmp_path):
    def works():
        yield os.getpid
        # A copy has stored one result before it starts on the next.
        yield (tmp_path / "begun").touch
        while not (tmp_path / "begun").exists():
            time.sleep(0.01)
            yield int

    assert with_spare_cores(works())[0] != os.getpid()


@forks
@pytest.mark.parametrize("mishap", [lambda: time.sleep(1e6), lambda: 1 / 0, lambda: os._exit(1)])
def test_a_copy_that_hangs_or_dies_loses_nothing_and_is_ended(mishap, tmp_path):
    parent = os.getpid()

    def work(number):
        if os.getpid() != parent:
            (tmp_path / str(os.getpid())).touch()
            mishap()
        while not any(tmp_path.iterdir()):
            time.sleep(0.01)
        return number

    assert with_spare_cores(lambda n=n: work(n) for n in range(5)) == [0, 1, 2, 3, 4]
    for copy in tmp_path.iterdir():
        with pytest.raises(ProcessLookupError):
            os.kill(int(copy.name), 0)


def test_an_error_in_a_work_is_raised_as_without_copies():
    with pytest.raises(ZeroDivisionError):
        with_spare_cores([int, lambda: 1 / 0, int])


def test_a_thread_that_ctrl_c_reached_first_interrupts_the_caller():
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        side_by_side([int, interrupted])
