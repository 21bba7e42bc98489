"""Threads for kernels that release the GIL.

Results never depend on the thread count: each task owns its output, and work is cut without regard to `n_jobs`.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from numbers import Integral
from typing import Self, TypeVar

from rarerank.errors import RareRankError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is one thread, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise RareRankError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def row_chunks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


class Threads:
    """A pool that lives for one `with` block, so that it is safe under fork. A lone task runs inline."""

    def __init__(self, n_jobs: int | None) -> None:
        self.count = thread_count(n_jobs)
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if self.count == 1 or len(items) <= 1:
            return [task(item) for item in items]
        return list(self._opened().map(task, items))

    def in_step(self, task: Callable[[int, int], Result], n_chains: int, n_steps: int) -> Iterator[list[Result]]:
        """Each step's `task(chain, step)` for every chain. A chain's steps run in order.

        Chains may run one step ahead of what has been yielded, so that no thread waits for the slowest.
        """
        if self.count == 1:
            yield from ([task(chain, step) for chain in range(n_chains)] for step in range(n_steps))
            return

        def after(earlier: Future[Result], chain: int, step: int) -> Result:
            earlier.result()  # already running or done, as the queue is first in, first out
            return task(chain, step)

        current = [self._opened().submit(task, chain, 0) for chain in range(n_chains)]
        ahead: list[Future[Result]] = []
        try:
            for step in range(1, n_steps + 1):
                if step < n_steps:
                    ahead = [self._opened().submit(after, one, chain, step) for chain, one in enumerate(current)]
                yield [future.result() for future in current]
                current = ahead
        finally:
            for future in ahead:
                future.cancel()

    def _opened(self) -> ThreadPoolExecutor:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.count)
        return self._pool


def ahead(items: Iterable[Item], n_jobs: int | None) -> Iterator[Item]:
    """The items, each made in another thread while the caller works on the one before.

    The thread starts when the second item is asked for, so a look at the first costs nothing more.
    """
    if thread_count(n_jobs) == 1:
        yield from items
        return
    items = iter(items)
    yield from islice(items, 1)
    boxed = ([item] for item in items)
    with ThreadPoolExecutor(1) as pool:
        coming: Future[list[Item]] = pool.submit(next, boxed, [])
        while box := coming.result():
            coming = pool.submit(next, boxed, [])
            yield box.pop()


def parallel_map(task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> list[Result]:
    with Threads(n_jobs) as threads:
        return threads.map(task, items)
