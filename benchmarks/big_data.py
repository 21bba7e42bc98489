"""Memory, time and accuracy on tables bigger than memory, and on a Dask cluster.

python benchmarks/big_data.py SCRATCH_DIR [--rows 5000000 50000000] [--workers 2]

The Parquet files, 120 bytes a row, are written into SCRATCH_DIR and used again by later runs. Linux only.
"""

import argparse
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import dask.dataframe as dd
import numpy as np
import polars as pl
from distributed import Client, LocalCluster
from sklearn.metrics import average_precision_score
from xgboost.collective import Config
from xgboost.dask import DaskXGBClassifier

from rarerank import RareClassifier
from rarerank.data.sources.lazy import lazy_source
from rarerank.training.fitting import Options, fit_model
from rarerank.training.sampling import MOST_ROWS

COLUMNS, RATE, PART_ROWS, TEST_PARTS = 30, 0.001, 250_000, 8
BILLION, MANY_WORKERS, BYTES_A_SECOND = 10**9, 20, 125e6
# A child starts with its parent's peak memory, so a small process stands between us and the command.
PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def draw(seed: list[int], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their risk. Eight columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((COLUMNS, n_rows), dtype=np.float32)
    a, b, c, d, e, f, g, h = X[::4]
    risk = a - 0.8 * b + 0.5 * c * d + np.cos(2 * e) + 1.2 * ((f > 0.8) & (g > 0)) + 0.6 * np.abs(h)
    return X.T, risk + 0.3 * rng.logistic(size=n_rows)


def table_in(scratch: Path, n_rows: int, seed: int = 0) -> Path:
    folder, bar = scratch / f"rows-{n_rows}-seed-{seed}", np.quantile(draw([2], 1_000_000)[1], 1 - RATE)
    folder.mkdir(parents=True, exist_ok=True)
    for index, start in enumerate(range(0, n_rows, PART_ROWS)):
        if not (path := folder / f"part-{index:05}.parquet").exists():
            X, risk = draw([seed, index], min(PART_ROWS, n_rows - start))
            part = pl.from_numpy(X, [f"x{at}" for at in range(COLUMNS)]).with_columns(y=(risk > bar).astype(np.int8))
            part.write_parquet(unfinished := scratch / "unfinished", compression="snappy")
            unfinished.replace(path)
    return folder


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    show(*cells)
    show(*["---"] * len(cells))


def memory_and_time(scratch: Path, sizes: list[int]) -> None:
    def jobs(n_rows: int) -> dict[str, list[Any]]:
        table, model, command = table_in(scratch, n_rows), scratch / "big.model", ["-m", "rarerank"]
        lazy = "import polars, rarerank, sys; rarerank.RareClassifier().fit(polars.scan_parquet(sys.argv[1]), 'y')"
        return {
            "`rarerank fit`": [*command, "fit", table, "-t", "y", "-o", model],
            "`rarerank predict`": [*command, "predict", model, table, "-o", scratch / "scored.parquet"],
            "`fit` on a LazyFrame": ["-c", lazy, table],
        }

    def measure(arguments: list[Any]) -> tuple[float, float]:
        command = [sys.executable, "-c", PEAK_OF_CHILD, sys.executable, *arguments]
        done, seconds = timed(lambda: subprocess.run(command, capture_output=True, text=True, check=False))
        if done.returncode:
            sys.exit(done.stderr)
        return int(done.stdout) * 1024 / 1e9, seconds

    for arguments in jobs(PART_ROWS).values():  # fills the cache of compiled code
        measure(arguments)
    heading("Job", "Rows", "Peak memory, GB", "Seconds", "Seconds per million rows")
    for n_rows in sizes:
        for name, arguments in jobs(n_rows).items():
            peak, seconds = measure(arguments)
            show(name, f"{n_rows:,}", f"{peak:.2f}", f"{seconds:.1f}", f"{seconds / n_rows * 1e6:.2f}")
    (scratch / "scored.parquet").unlink()


def accuracy_and_time(table: Path, small: Path, test: pl.DataFrame) -> None:
    def ours(X: Any, y: Any = "y") -> Callable[[Any], Any]:
        return RareClassifier(random_state=0).fit(X, y).decision_function

    def in_memory() -> Callable[[Any], Any]:
        rows = pl.read_parquet(table)
        return ours(rows.drop("y"), rows["y"])

    def peer(folder: Path) -> Callable[[Any], Any]:
        # Unless the frame is loaded first, Dask cuts the features and the labels into different partitions.
        frame, tracker = dd.read_parquet(folder).persist(), Config(tracker_host_ip="127.0.0.1")
        model = DaskXGBClassifier(coll_cfg=tracker).fit(frame.drop(columns="y"), frame["y"])
        return model.get_booster().inplace_predict

    ours(dd.read_parquet(small))  # both libraries are loaded on the workers before the clock starts
    peer(small)
    fits = {
        "In memory": in_memory,
        "LazyFrame": lambda: ours(pl.scan_parquet(table)),
        "Dask": lambda: ours(dd.read_parquet(table)),
        "`xgboost.dask`": lambda: peer(table),
    }
    heading("Fit, with reading", "Seconds", "AP on new rows")
    for name, fit in fits.items():
        score, seconds = timed(fit)
        show(name, f"{seconds:.1f}", f"{average_precision_score(test['y'], score(test.drop('y').to_pandas())):.4f}")


class Metered:
    """A source that notes each pass's time, its pickled task, and its pickled results."""

    def __init__(self, source: Any) -> None:
        self.source, self.width = source, source.width
        self.passes: list[tuple[float, int, int]] = []

    def map_labels(self, task: Any) -> Any:
        return self._metered(self.source.map_labels, task)

    def map(self, task: Any) -> Any:
        return self._metered(self.source.map, task)

    def _metered(self, run: Any, task: Any) -> Any:
        results, seconds = timed(lambda: list(run(task)))
        self.passes.append((seconds, len(cloudpickle.dumps(task)), sum(len(pickle.dumps(one)) for one in results)))
        return results


def network(table: Path, n_rows: int, n_workers: int) -> None:
    source = Metered(lazy_source(dd.read_parquet(table), "y", None, None, None)[0])
    model, seconds = timed(lambda: fit_model(source, Options(random_state=0)))
    heading("Pass", "Seconds", "Bytes to each worker", "Bytes back from all")
    for name, (spent, sent, returned) in zip(("Labels", "Pilot", "Sample"), source.passes, strict=True):
        show(name, f"{spent:.1f}", f"{sent:,}", f"{returned:,}")
    passes, _, returned = np.sum(source.passes, axis=0)
    print(f"\nOf the table's {4 * COLUMNS * n_rows / 1e6:,.0f} MB, {returned / 1e6:.1f} MB came back.")

    # A billion rows fill the sample to its cap. Train on a table that does so too, rather than guess.
    X, risk = draw([3], MOST_ROWS)
    training = timed(lambda: RareClassifier(random_state=0).fit(X, risk > np.median(risk)))[1]
    reading = passes * n_workers / n_rows * BILLION / MANY_WORKERS
    sample_bytes = source.passes[2][2] / len(model.held.rows) * MOST_ROWS
    traffic = sample_bytes + source.passes[0][2] * 3 * BILLION / n_rows
    print(
        f"By extrapolation, a billion rows on {MANY_WORKERS} such workers take {reading:.0f} s for the passes, "
        f"{traffic / BYTES_A_SECOND:.1f} s to return {traffic / 1e6:.0f} MB at 1 Gbit/s, and {training:.0f} s to train "
        f"on the client, against {seconds - passes:.1f} s here."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000_000, 50_000_000])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--only", choices=["memory", "cluster"])
    given = parser.parse_args()
    scratch, n_rows = given.scratch.resolve(), min(given.rows)
    if given.only != "cluster":
        memory_and_time(scratch, given.rows)
    if given.only != "memory":
        test = pl.read_parquet(table_in(scratch, min(n_rows, TEST_PARTS * PART_ROWS), seed=1))
        local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
        with LocalCluster(n_workers=given.workers, threads_per_worker=1, **local) as cluster, Client(cluster):
            print(f"\n{n_rows:,} rows, on {given.workers} workers of one thread:")
            accuracy_and_time(table_in(scratch, n_rows), table_in(scratch, 2 * PART_ROWS), test)
            network(table_in(scratch, n_rows), n_rows, given.workers)


if __name__ == "__main__":
    main()
