"""A safetensors file, mapped into memory. The library maps only for torch, which is slow to import."""

from math import prod
from pathlib import Path

import numpy as np
from safetensors import safe_open

from query2box.model.arrays import Arrays

_KINDS = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


def mapped_arrays(path: Path) -> Arrays:
    """The library checks that they lie end to end, up to the end of the file."""
    with safe_open(path, "np") as file:
        data, arrays = np.asarray(np.memmap(path, mode="c")), {}  # a write would go to a private copy
        end = len(data)
        for name in reversed(file.offset_keys()):
            part = file.get_slice(name)
            kind, shape = np.dtype(_KINDS[part.get_dtype()]), part.get_shape()
            start = end - kind.itemsize * prod(shape)
            arrays[name], end = data[start:end].view(kind).reshape(shape), start
    return arrays
