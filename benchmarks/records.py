"""What every benchmark shares: its command line, its file of results, and Markdown tables."""

import argparse
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
EXAMPLE = ROOT / "examples" / "hypothyroid.csv"
OURS = "rarerank"


def parser(description: str | None) -> argparse.ArgumentParser:
    warnings.simplefilter("ignore")  # the models' advice to their users would bury the figures
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def recorded(name: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"{name}.csv")


def record(name: str, rows: Iterable[dict[str, Any]], keys: Sequence[str]) -> None:
    """Write these rows into a file of results, in place of the old rows that have the same `keys`."""
    path, fresh = RESULTS / f"{name}.csv", pd.DataFrame(rows)
    if path.exists():
        old = recorded(name)
        replaced = old.set_index(list(keys)).index.isin(fresh.set_index(list(keys)).index)
        fresh = pd.concat([old[~replaced], fresh])
    fresh.sort_values(list(keys), kind="stable").to_csv(path, index=False, float_format="%.5g")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))
