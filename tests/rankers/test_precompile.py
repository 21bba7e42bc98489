import subprocess

import numpy as np
import pytest
from numba.core import event

from rarerank import RareClassifier
from rarerank.rankers import precompile
from rarerank.rankers.trees import grower


def test_the_helper_compiles_for_the_types_that_a_fit_uses():
    X = np.random.default_rng(0).normal(size=(200, 3))
    RareClassifier("trees", cv=2, n_jobs=1, random_state=0).fit(X, X.sum(axis=1) > 2)
    kernels = grower._gather, grower._pack, grower._grow, grower._fill_leaves
    before = [kernel.signatures for kernel in kernels]
    precompile.compile_later_kernels()
    assert [kernel.signatures for kernel in kernels] == before


@pytest.mark.parametrize(("n_jobs", "n_compiles", "n_helpers"), [(2, 2, 1), (2, 0, 0), (1, 2, 0)])
def test_one_helper_starts_where_it_is_of_use_and_does_not_outlive_the_fit(n_jobs, n_compiles, n_helpers, monkeypatch):
    helpers, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *args, **options: helpers.append(start(*args, **options)) or helpers[-1]
    )
    with precompile.compiling_alongside(n_jobs):
        for _ in range(n_compiles):
            event.start_event("numba:compile")
    assert [helper.poll() is not None for helper in helpers] == [True] * n_helpers
