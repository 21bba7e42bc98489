"""Peak memory and time on tables larger than memory, and on a Dask cluster beside `xgboost.dask`.

python benchmarks/big_data.py SCRATCH_DIR [--rows 5000000 50000000] [--only memory|cluster]

The Parquet files, 120 bytes a row, are written into SCRATCH_DIR and used again by later runs. Linux only.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import dask.dataframe as dd
import polars as pl
from distributed import Client, LocalCluster
from records import parser, record
from simulated import large_table
from sklearn.metrics import average_precision_score
from xgboost.collective import Config
from xgboost.dask import DaskXGBClassifier

from rarerank import RareClassifier

RATE, PART_ROWS, TEST_ROWS = 0.001, 250_000, 2_000_000
# A child starts with its parent's peak memory, so a small process stands between us and the command.
USE_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_maxrss, used.ru_utime + used.ru_stime)"
)
LAZY_FIT = "import polars, rarerank, sys; rarerank.RareClassifier().fit(polars.scan_parquet(sys.argv[1]), 'y')"


def frame(n_rows: int, seed: int) -> pl.DataFrame:
    X, y = large_table(n_rows, seed, RATE)
    return pl.from_numpy(X).with_columns(y=y)


def table_in(scratch: Path, n_rows: int) -> Path:
    folder = scratch / f"rows-{n_rows}"
    folder.mkdir(parents=True, exist_ok=True)
    for index, start in enumerate(range(0, n_rows, PART_ROWS), start=1):
        if not (path := folder / f"part-{index:05}.parquet").exists():
            frame(min(PART_ROWS, n_rows - start), index).write_parquet(scratch / "unfinished", compression="snappy")
            (scratch / "unfinished").replace(path)
    return folder


def note(job: str, n_rows: int, **figures: float) -> None:
    record("big_data", [{"job": job, "rows": n_rows, **figures}], ["job", "rows"])
    print(job, n_rows, figures, flush=True)


def memory_and_time(scratch: Path, sizes: list[int]) -> None:
    for n_rows in [PART_ROWS, *sizes]:  # the first fills the cache of compiled code
        table, model, scored = table_in(scratch, n_rows), scratch / "big.model", scratch / "scored.parquet"
        jobs = {
            "rarerank fit": ["-m", "rarerank", "fit", table, "--target", "y", "-o", model],
            "rarerank predict": ["-m", "rarerank", "predict", model, table, "-o", scored],
            "fit on a LazyFrame": ["-c", LAZY_FIT, table],
        }
        for job, arguments in jobs.items():
            used = subprocess.check_output([sys.executable, "-c", USE_OF_CHILD, sys.executable, *arguments])
            kilobytes, seconds = map(float, used.split())
            if n_rows in sizes:
                note(job, n_rows, peak_gb=kilobytes * 1024 / 1e9, cpu_s=seconds)
        scored.unlink()


def on_cluster(scratch: Path, n_rows: int) -> None:
    def ours(folder: Path) -> Callable[[Any], Any]:
        return RareClassifier(random_state=0).fit(dd.read_parquet(folder), "y").decision_function

    def peer(folder: Path) -> Callable[[Any], Any]:
        # Unless the frame is loaded first, Dask cuts the features and the labels into different partitions.
        rows, tracker = dd.read_parquet(folder).persist(), Config(tracker_host_ip="127.0.0.1")
        return DaskXGBClassifier(coll_cfg=tracker).fit(rows.drop(columns="y"), rows["y"]).get_booster().inplace_predict

    table, test = table_in(scratch, n_rows), frame(TEST_ROWS, seed=0).to_pandas()
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        for job, fit in {"fit on Dask": ours, "xgboost.dask": peer}.items():
            fit(table_in(scratch, 2 * PART_ROWS))  # the workers load the library before the clock starts
            start = perf_counter()
            score = fit(table)
            seconds = perf_counter() - start
            ap = average_precision_score(test["y"], score(test.drop(columns="y")))
            note(job, n_rows, seconds=seconds, ap=ap)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("scratch", type=Path)
    arguments.add_argument("--rows", type=int, nargs="+", default=[5_000_000, 50_000_000])
    arguments.add_argument("--only", choices=["memory", "cluster"])
    given = arguments.parse_args()
    if given.only != "cluster":
        memory_and_time(given.scratch.resolve(), given.rows)
    if given.only != "memory":
        on_cluster(given.scratch.resolve(), min(given.rows))
