"""Nested dataclasses of arrays, to and from the flat form that safetensors holds."""

import dataclasses
from types import UnionType
from typing import Any, TypeVar, get_args

import numpy as np

from query2box.model.arrays import Arrays

Record = TypeVar("Record")


def arrays_of(record: Any, prefix: str = "") -> Arrays:
    """The arrays in nested dataclasses, under dotted names."""
    arrays: Arrays = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if dataclasses.is_dataclass(value):
            arrays |= arrays_of(value, f"{prefix}{field.name}.")
        elif isinstance(value, np.ndarray):
            arrays[prefix + field.name] = value
    return arrays


def rebuilt(record: type[Record], arrays: Arrays, prefix: str = "", **values: Any) -> Record:
    """An optional part, `Part | None`, is None if there are no arrays under its name."""
    for name, annotation in record.__annotations__.items():
        is_optional = isinstance(annotation, UnionType)
        part = get_args(annotation)[0] if is_optional else annotation
        if is_optional and not any(key.startswith(f"{prefix}{name}.") for key in arrays):
            values[name] = None
        elif isinstance(part, type) and dataclasses.is_dataclass(part):
            values[name] = rebuilt(part, arrays, f"{prefix}{name}.")
        elif name not in values:
            values[name] = arrays[prefix + name]
    return record(**values)
