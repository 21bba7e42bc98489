"""A forked process inherits polars without its threads, and a query there would wait for them for ever."""

import os
import sys
from functools import cache
from threading import Thread

from rarerank.errors import RareRankError

_PATIENCE_SECONDS = 2.0
_FIRST_PROCESS = os.getpid()


class Forked(RareRankError):
    """Work that needs polars cannot be done in this process."""


def require_polars() -> None:
    if not polars_works():
        raise Forked(
            "This table needs polars, which cannot run in a process that was forked after polars had been used. "
            "Start the workers with multiprocessing's 'spawn' or 'forkserver' method, or use threads."
        )


def polars_works() -> bool:
    return os.getpid() == _FIRST_PROCESS or _answers(os.getpid())


@cache
def _answers(process: int) -> bool:
    pl = sys.modules["polars"]
    probe = Thread(target=lambda: pl.DataFrame({"a": [1, 1], "b": [1, 2]}).group_by("a").sum(), daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()
