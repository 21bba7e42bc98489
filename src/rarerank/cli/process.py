"""How the process ends: with a result, with one message, or on Ctrl-C."""

import atexit
import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from rarerank.cli.app import app
from rarerank.cli.terminal import end_progress, plain_warnings, say
from rarerank.errors import RareRankError
from rarerank.runtime.files import remove_scratch_files

_GRACE_SECONDS = 0.7


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command in this process, and return its exit status."""
    try:
        with plain_warnings():
            app(arguments, prog_name="rarerank")
    except SystemExit as ending:
        return int(ending.code or 0)
    except RareRankError as error:
        say(str(error), "Error")
    except MemoryError:
        say("There is not enough memory for this table. Leave out columns or rows.", "Error")
    except OSError as error:
        say(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", "Error")
    return 1


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    # Once glibc has freed a block this large, it reuses smaller ones and stops taking fresh pages for each part.
    bytes(31 * 2**20)
    # After Ctrl-C, joblib's helper process would warn of the locks that it clears up.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    ending: list[int] = []
    atexit.register(_skip_teardown, ending)
    stopper = _Stopper()
    try:
        status = run()
    except BaseException:
        if not stopper.signal:  # libraries turn an interrupt into all kinds of error
            raise
    if stopper.signal:
        stopper.exit()
    ending.append(status)
    sys.exit(status)


def _skip_teardown(ending: list[int]) -> None:
    """Runs after every other exit handler. Taking the modules apart would only delay the exit."""
    with suppress(OSError):
        sys.stdout.flush()
        for status in ending:
            os._exit(status)


class _Stopper:
    """Ends the process soon after Ctrl-C or a kill, even while the main thread compiles or waits for a kernel."""

    def __init__(self) -> None:
        self.signal = 0
        self._exiting = threading.Lock()
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        signal.set_wakeup_fd(self._bell.fileno())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        threading.Thread(target=self._watch, daemon=True).start()

    def _interrupt(self, number: int, _: Any) -> None:
        if not self.signal:
            self.signal = number
            sys.unraisablehook = lambda _: None  # the compiler's callbacks would print the interrupt and go on
            raise KeyboardInterrupt

    def _watch(self) -> None:
        while (number := self._alarm.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(_GRACE_SECONDS)
        self.signal = number
        self.exit()

    def exit(self) -> NoReturn:
        import multiprocessing

        self._exiting.acquire()
        try:
            remove_scratch_files()
            for worker in multiprocessing.active_children():
                worker.terminate()
            end_progress()
            say("Stopped.")
        finally:
            os._exit(128 + self.signal)
