"""The array types that the rooms pass each other, and the decorator that compiles loops over them."""

from collections.abc import Callable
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
    """Compile a loop on first use. It cannot allocate, which spares it slow reference counting."""
    return _compile(function, _nrt=False)


def parallel_kernel(function: Function) -> Function:
    """For training alone: numba's thread pool is not safe under a web server."""
    return _compile(function, parallel=True)


def _compile(function: Function, **options: bool) -> Function:
    reordering = {"reassoc", "contract", "nsz"}  # lets sums vectorise; NaN and infinity still count
    jit = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=reordering, **options)
    return cast(Function, jit(function))
