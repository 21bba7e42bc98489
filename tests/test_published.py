"""The figures in the README and the manual are those in benchmarks/results."""

from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return __import__("publish")


def test_the_pages_agree_with_the_results(publish):
    for page in publish.PAGES:
        assert publish.with_figures(page) == page.read_text(encoding="utf-8"), "Run python benchmarks/publish.py"


def test_every_figure_stands_in_one_place(publish):
    pages = "".join(page.read_text(encoding="utf-8") for page in publish.PAGES)
    assert sorted(block[2] for block in publish.BLOCK.finditer(pages)) == sorted(publish.FIGURES)


@pytest.mark.parametrize(("name", "key"), [("tables", "table"), ("suite", "table"), ("logs", "log")])
def test_every_model_ran_on_every_table(name, key):
    results = pd.read_csv(ROOT / "benchmarks" / "results" / f"{name}.csv")
    assert results.pivot(index=key, columns="model", values="ap").notna().all(axis=None)
