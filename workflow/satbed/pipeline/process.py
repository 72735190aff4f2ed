"""Processes that end with their parent, tidy up on the way, and give way to live runs."""

import atexit
import ctypes
import os
import signal
import time
from pathlib import Path
from types import FrameType

from satbed.pipeline.files import read_if_there

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_SESSION = Path("/proc/self/autogroup")
_SESSION_NICENESS = 15
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, ctypes.c_ulong(value), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")


def end_with_parent(parent: int, by: signal.Signals) -> None:
    _prctl(_PR_SET_PDEATHSIG, by)
    if os.getppid() != parent:
        os.kill(os.getpid(), by)


def adopt_orphans() -> None:
    """Descendants whose parents die become this process's children, so it can wait for them."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def exit_on_signals() -> None:
    """The first signal unwinds the stack; later ones may not cut that short."""

    def stop(number: int, _: FrameType | None) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, lambda *_: None)
        raise SystemExit(128 + number)

    for each in STOP_SIGNALS:
        # Under nohup, a hang-up stays ignored.
        if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, stop)


def give_way() -> None:
    """From now on, this process and its children get only the CPU that live runs leave."""
    os.nice(19)
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def lower_session() -> None:
    """Until this process exits, its session gets little of the CPU that live runs want.

    A kernel that schedules by session weighs a process's niceness only within its own, and every
    program of a testbed has another.
    """
    if read_if_there(_SESSION).endswith(" nice 0\n"):
        _set_session_niceness(_SESSION_NICENESS)
        atexit.register(_set_session_niceness, 0)


def _set_session_niceness(niceness: int) -> None:
    for _ in range(50):
        try:
            _SESSION.write_text(str(niceness))
        except BlockingIOError:
            # The whole machine may change one every 100 ms.
            time.sleep(0.035)
        except OSError:
            return
        else:
            return
