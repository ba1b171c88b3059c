"""The choice between all threads and one, on a pretend clock."""

from unittest import mock

from fastlife._jit import stalls


def share_alone(threaded, alone, good_pace=0, passes=20_000):
    """The share of passes run alone, when pass n takes `threaded(n)` or `alone` seconds."""
    clock, choices, guard = [1.0], [], stalls.StallGuard(good_pace)

    def work(is_alone):
        clock[0] += alone if is_alone else threaded(len(choices))
        choices.append(is_alone)
        return 1

    with mock.patch.object(stalls, "perf_counter", side_effect=lambda: clock[0]):
        for _ in range(passes):
            guard.run(work)
    return sum(choices) / passes


def test_busy_cores_send_the_work_to_one_thread():
    assert share_alone(lambda n: 0.008, alone=0.0003) > 0.99


def test_an_occasional_hiccup_changes_nothing():
    assert share_alone(lambda n: 0.0002 if n % 100 else 0.008, alone=0.0003) == 0


def test_threads_that_stall_as_they_wake_are_kept():
    assert share_alone(lambda n: 0.008 if n % 2000 < 20 else 0.0002, alone=0.0003) == 0


def test_slow_work_keeps_its_threads():
    assert share_alone(lambda n: 0.003, alone=0.006) < 0.01
    assert share_alone(lambda n: 0.003, alone=0.006, good_pace=0.004) == 0


def test_the_threads_return_when_the_cores_are_free():
    assert 0 < share_alone(lambda n: 0.008 if n < 100 else 0.0002, alone=0.001) < 0.25
