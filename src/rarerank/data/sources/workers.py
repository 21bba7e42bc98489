"""Passes whose tasks run on Dask's workers. Only the tasks and their results cross the network."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any

from rarerank.data.sources.parts import CHANGED, Part, Result, placed
from rarerank.errors import RareRankError
from rarerank.runtime.extras import require_extra

Reader = Callable[[Any], Iterable[Part]]
_POLL_SECONDS = 1.0


@dataclass
class OnWorkers:
    """A `Source` whose pieces are read where they lie. A piece is a delayed value, or anything that pickles.

    `label_pieces` hold the same rows as `pieces`, one for one. A task keeps no state, so Dask can run a lost one again.
    """

    pieces: Sequence[Any]
    read: Reader
    label_pieces: Sequence[Any]
    read_labels: Reader
    width: int
    _sizes: Sequence[int] = field(default=(), init=False)

    def map_labels(self, task: Callable[[Part], Result]) -> Iterable[Result]:
        pieces = self.label_pieces
        self._sizes, results = _run(self.read_labels, lambda _, part: task(part), pieces, [0] * len(pieces))
        return results

    def map(self, task: Callable[[int, Part], Result]) -> Iterable[Result]:
        sizes, results = _run(self.read, task, self.pieces, [0, *accumulate(self._sizes)][:-1])
        if sizes != self._sizes:
            raise RareRankError(CHANGED)
        return results


def _run(
    read: Reader, task: Callable[[int, Part], Result], pieces: Sequence[Any], first_rows: Sequence[int]
) -> tuple[list[int], list[Result]]:
    """Each piece's number of rows, and each part's result."""

    def run_piece(piece: Any, first_row: int) -> tuple[int, list[Result]]:
        done = [(len(part.y), task(first, part)) for first, part in placed(read(piece), first_row)]
        return sum(size for size, _ in done), [result for _, result in done]

    outcomes = list(map_on_workers(run_piece, pieces, first_rows))
    return [size for size, _ in outcomes], list(chain.from_iterable(results for _, results in outcomes))


def map_on_workers(task: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """As `map`, on the current Dask client or else Dask's local scheduler. Results are fetched as they are used."""
    import dask

    shared = as_delayed(task)
    calls = [dask.delayed(_call)(shared, *map(as_delayed, given)) for given in zip(*arguments, strict=True)]
    if (client := _current_client()) is None:
        yield from dask.compute(*calls)
        return
    futures = deque(client.compute(calls))
    try:
        while futures:
            yield _awaited(futures.popleft(), client)
    finally:
        client.cancel(list(futures))


def _awaited(future: Any, client: Any) -> Any:
    """Dask would wait for ever for new workers. A restarted one is back well within the time allowed for connecting."""
    import dask

    while True:
        with suppress(TimeoutError):
            return future.result(_POLL_SECONDS)
        if future.done():  # The task itself has timed out.
            return future.result()
        try:
            if not getattr(client.cluster, "_adaptive", None):  # Such a cluster starts its workers when it needs them.
                client.wait_for_workers(1, dask.config.get("distributed.comm.timeouts.connect"))
        except TimeoutError:
            raise RareRankError("The Dask cluster has no workers left. Start some, and run this again.") from None


def as_delayed(value: Any) -> Any:
    """One node of the graph, which is sent once however many tasks use it, and which Dask does not look into."""
    import dask

    return value if dask.is_dask_collection(value) else dask.delayed(value, traverse=False, pure=False)


def _call(task: Callable[..., Result], *arguments: Any) -> Result:
    return task(*arguments)


def _current_client() -> Any:
    from dask.base import get_scheduler

    return getattr(get_scheduler(), "__self__", None)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Inside the block, Dask and joblib both work on the cluster whose scheduler is at `address`."""
    require_extra("dask", "--scheduler", "dask", "distributed")
    import dask
    import joblib
    from distributed import Client, KilledWorker

    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise RareRankError(f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}.") from error
    with client:
        try:
            client.wait_for_workers(1, dask.config.get("distributed.comm.timeouts.connect"))
        except TimeoutError:
            raise RareRankError(f"The scheduler at {address} has no workers. Run: dask worker {address}") from None
        try:
            with joblib.parallel_config(backend="dask"):
                yield
        except KilledWorker as error:
            raise RareRankError("One task ended every worker that ran it, perhaps for lack of memory.") from error
