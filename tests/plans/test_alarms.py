"""Calls at set times."""

import threading
import time

from tabletrace.plans.alarms import Alarms


def test_an_alarm_rings_although_a_later_one_was_set_first():
    alarms, never = Alarms(), threading.Event()
    alarms.set(never.set, float("inf"))
    for _ in range(3):
        soon = threading.Event()
        alarms.set(soon.set, time.monotonic() + 0.01)
        assert soon.wait(30)
    assert not never.is_set()
    alarms.cancel(never.set)


def test_a_cancelled_alarm_does_not_ring():
    alarms, cancelled, later = Alarms(), threading.Event(), threading.Event()

    def set_and_cancel():
        alarms.set(cancelled.set, 0)
        alarms.set(later.set, 1)
        alarms.cancel(cancelled.set)

    alarms.set(set_and_cancel, 0)
    assert later.wait(30)
    assert not cancelled.is_set()


def test_alarms_ring_again_after_all_have_rung():
    alarms = Alarms()
    for _ in range(50):
        rung = threading.Event()
        alarms.set(rung.set, 0)
        assert rung.wait(30)
