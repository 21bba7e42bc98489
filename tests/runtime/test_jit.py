import numba
import numpy as np
import pytest

from rarerank.runtime.jit import kernel


def doubled(values):
    return values[0] * 2


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(doubled)(np.ones(1))
    [stored] = tmp_path.rglob(f"*.{suffix}")
    stored.write_bytes(stored.read_bytes()[:40])
    for hits in 0, 1:
        compiled = kernel(doubled)
        assert compiled(np.ones(1)) == 2 and compiled.stats.cache_hits.total() == hits


def test_a_full_cache_is_done_without(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = kernel(doubled)(np.ones(1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == 2
