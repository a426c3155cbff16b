"""The array types that the rooms pass each other, and the decorator that compiles loops over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Arrays = dict[str, NDArray[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop on first use. It is serial and frees the GIL, so threads can run it side by side.

    It cannot allocate (`_nrt`), which spares it reference counting: that took half the sampler's time.
    """
    reordering = {"reassoc", "contract", "nsz"}  # lets sums vectorise; NaN and infinity still count
    # A call between kernels would run another copy of the callee on a first run, with other rounding.
    jit = numba.njit(nogil=True, error_model="numpy", fastmath=reordering, forceinline=True, _nrt=False)
    compiled = jit(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)
