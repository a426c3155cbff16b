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


def kernel(function: Function, parallel: bool = False) -> Function:
    """Compile on first use. Sums may be reordered, so that they vectorise; NaN and infinity still count."""
    options = {"nogil": True, "cache": True, "error_model": "numpy", "parallel": parallel}
    return cast(Function, numba.njit(fastmath={"reassoc", "contract", "nsz"}, **options)(function))


def parallel_kernel(function: Function) -> Function:
    """For training alone: numba's thread pool is not safe under a web server."""
    return kernel(function, parallel=True)
