"""On a machine's first fit, a second process compiles the later kernels while the first compiles the earlier ones.

Numba compiles on one thread. The two meet only in its cache on disk, so a helper that fails costs nothing but time.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numba.core import event

from rarerank.rankers.network import Network
from rarerank.rankers.trees.grower import Grower
from rarerank.runtime.threads import thread_count
from rarerank.scorers.net import NetScorer
from rarerank.scorers.trees import TreeScorer


@contextmanager
def compiling_alongside(n_jobs: int | None) -> Iterator[None]:
    """Start the helper as soon as anything needs compiling, if a second core may be used."""

    class Starter(event.Listener):
        is_wanted = thread_count(n_jobs) > 1

        def on_start(self, _: Any) -> None:
            if self.is_wanted:
                self.is_wanted, quiet = False, subprocess.DEVNULL
                with suppress(OSError):  # -P keeps the current folder's files from being imported
                    helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdout=quiet, stderr=quiet)
                    stack.enter_context(helper)
                    stack.callback(helper.kill)

        def on_end(self, _: Any) -> None:
            pass

    with ExitStack() as stack, event.install_listener("numba:compile", Starter()):
        yield


def compile_later_kernels() -> None:
    """Call them as the default model does, on two rows. The loss and the bins come earlier, and are left out."""
    ones, rows, X = np.ones(2), np.arange(2), np.eye(2)
    tree = np.empty(1, np.int32), np.empty(1, np.uint8), np.empty(2), np.empty(2, np.float32)
    grower = Grower(np.array([2, 2]), 1, 2)
    grower.use_rows(X.astype(np.uint8), rows, ones)
    grower.grow(ones, ones, rows.astype(np.uint32), ones, 1.0, 1.0, tree, np.zeros(2))
    trees = TreeScorer(2, np.zeros((1, 1), np.int32), np.ones((1, 1)), np.ones((1, 1)), tree[2][None], tree[3][None])
    trees.score(X)
    trees.shares(X)
    network = Network([2, 2], np.random.default_rng(0), np.float32)
    network.backward(network.forward(X), 1.0)
    network.descend(0.1)
    NetScorer(ones, ones, *network.trained()).score(X)


if __name__ == "__main__":
    compile_later_kernels()
