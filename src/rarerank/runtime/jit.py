"""The one place that sets Numba's options."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Kernel = Callable[..., Any]


class _Cache(FunctionCache):
    """Numba's cache of machine code, but one that is damaged or has no room costs only the time to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first loads the whole compiler, and SciPy. Kernels of arrays need only its allocator.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def _compile(function: Kernel, **options: Any) -> Kernel:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):  # no cache folder is writable
        compiled._cache = _Cache(function)
    return compiled


def kernel(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL and cache on disk. The cache watches only the kernel's own file."""
    return _compile(function)


def summing_kernel(function: Kernel) -> Kernel:
    """A kernel whose sums may be regrouped into vector instructions. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
