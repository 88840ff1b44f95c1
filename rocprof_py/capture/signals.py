"""While the app runs, signals are the app's: we outlive them, and pass on those that reached only us."""

import functools
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
# A batch system signals the processes of a job one after another.
_SECONDS_FOR_THE_OTHERS = 0.05


class _Witness:
    """An idle process beside the app. A signal that it gets too went to the whole job, and so to the app."""

    def __init__(self) -> None:
        reading, self._lifeline = os.pipe()
        # It ends when the pipe closes, and so also when we are killed.
        streams = [(os.POSIX_SPAWN_DUP2, reading, stream) for stream in (0, 1, 2)]
        self._pid: int | None = None
        with suppress(OSError):
            self._pid = os.posix_spawn(
                "/bin/sh", ["sh", "-c", "read line"], {}, file_actions=streams, setsigmask=_PASSED_ON
            )
        os.close(reading)

    def received(self, number: int) -> bool:
        with suppress(OSError):
            pending = re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{self._pid}/status").read_text())
            return bool(pending and int(pending[1], 16) >> (number - 1) & 1)
        return False

    def dismiss(self) -> None:
        os.close(self._lifeline)
        if self._pid:
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)


@contextmanager
def signals_passed_on(send: Callable[[int], None]) -> Iterator[None]:
    """The app gets each signal once, whether it was sent to us alone, or by the terminal or to the group."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    witnesses = [_Witness()]

    def on_signal(number: int, frame: FrameType | None) -> None:
        time.sleep(_SECONDS_FOR_THE_OTHERS)
        if witnesses[-1].received(number):
            witnesses.append(_Witness())
            witnesses.pop(0).dismiss()
        else:
            send(number)

    # What is ignored, as under nohup, stays ignored for the app to inherit.
    wanted = [number for number in _PASSED_ON if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, on_signal) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        witnesses.pop().dismiss()


@contextmanager
def exit_statuses_kept() -> Iterator[Callable[[], object] | None]:
    """The kernel discards them while SIGCHLD is ignored. Gives what a child must run to ignore it again."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGCHLD) != signal.SIG_IGN:
        yield None
        return
    ignore = functools.partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        yield ignore
    finally:
        ignore()
