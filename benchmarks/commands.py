"""Wall-clock seconds of whole commands on CSV files, beside a short script of polars and LightGBM.

python benchmarks/commands.py

Every process may use all the cores, so run this on a quiet machine.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from records import EXAMPLE, parser, record
from simulated import large_table

PEER = """
import sys
import lightgbm
import polars as pl

table = pl.read_csv("table.csv")
X = table.drop("label").with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float32).to_numpy()
if sys.argv[1] == "fit":
    rows = lightgbm.Dataset(X, table["label"].to_numpy())
    lightgbm.train({"objective": "binary", "verbose": -1}, rows).save_model("peer.txt")
else:
    table.with_columns(risk=lightgbm.Booster(model_file="peer.txt").predict(X)).write_csv("scored.csv")
"""
COMMANDS = {
    "fit": ["fit", "table.csv", "--target", "label", "-o", "table.model"],
    "predict": ["predict", "table.model", "table.csv", "-o", "scored.csv"],
    "compare": ["compare", "table.csv", "--target", "label"],
}
ROWS = {3000: ("fit", "predict"), 1_000_000: ("fit", "predict"), 1000: ("compare",), 10_000: ("compare",)}
TEXT = {"shop": 500, "channel": 4}  # the levels of each text column
LEAST_POSITIVES, TRIES = 100, 2


def write_table(path: Path, n_rows: int) -> None:
    X, y = large_table(n_rows, seed=0, rate=max(0.005, LEAST_POSITIVES / n_rows), width=20)
    rng = np.random.default_rng(0)
    text = {name: np.char.add(name, rng.integers(count, size=n_rows).astype(str)) for name, count in TEXT.items()}
    pl.DataFrame(X.round(4)).with_columns(**text, label=y).write_csv(path)


def seconds(arguments: list[str], folder: Path, tries: int = TRIES) -> float:
    """The best of some tries. Compiled code and bytecode are kept in `folder`, and so start empty."""
    caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment = os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}
    times = []
    for _ in range(tries):
        start = perf_counter()
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        times.append(perf_counter() - start)
        if done.returncode:
            sys.exit(done.stderr)
    return min(times)


def run(folder: Path) -> None:
    def note(command: str, n_rows: int, ours: float, peer: float | None = None) -> None:
        row = {"command": command, "rows": n_rows, "seconds": ours, "script_seconds": peer}
        record("commands", [row], ["command", "rows"])
        print(row, flush=True)

    example = ["-m", "rarerank", "fit", str(EXAMPLE), "--target", "diagnosis", "-o", "example.model"]
    seconds(example, folder, tries=1)  # this writes the bytecode, as installing would have
    (folder / "numba").rename(folder / "discarded")
    note("fit, the very first time", pl.read_csv(EXAMPLE, infer_schema=False).height, seconds(example, folder, tries=1))
    for n_rows, commands in ROWS.items():
        write_table(folder / "table.csv", n_rows)
        for command in commands:
            ours = seconds(["-m", "rarerank", *COMMANDS[command]], folder)
            note(command, n_rows, ours, None if command == "compare" else seconds(["-c", PEER, command], folder))


if __name__ == "__main__":
    parser(__doc__).parse_args()
    with TemporaryDirectory() as scratch:
        run(Path(scratch))
