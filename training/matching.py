"""Matching the ids in a file with a model's."""

import pyarrow as pa

from query2box.model.arrays import Ids
from query2box.model.strings import Strings
from query2box.training.reading.columns import positions_in


def positions_among(known: Strings, ids: pa.Array) -> Ids:
    """Where each id stands among a model's, or -1."""
    return positions_in(ids.cast(pa.large_string()), as_arrow(known))


def as_arrow(strings: Strings) -> pa.LargeStringArray:
    buffers = pa.py_buffer(strings.starts), pa.py_buffer(strings.utf8)
    return pa.LargeStringArray.from_buffers(len(strings), *buffers)
