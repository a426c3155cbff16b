"""Nested dataclasses of arrays, to and from the flat form that safetensors holds."""

import dataclasses
from typing import Any, TypeVar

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
    for name, annotation in record.__annotations__.items():
        if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
            values[name] = rebuilt(annotation, arrays, f"{prefix}{name}.")
        elif name not in values:
            values[name] = arrays[prefix + name]
    return record(**values)
