"""Columns of ids. Each distinct text is kept once, so work on text is done once an id, not once a row."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

MAY_BE_UNTIDY = r"[^ -~]|^ | $"
BREAKS = re.compile("[\t\n\r\xa0\u202f]+")
BLANK = "\0\ufeff\u200b\x1a" + "".join(filter(str.isspace, map(chr, range(0x3001))))


@dataclass(frozen=True)
class Column:
    values: pa.LargeStringArray  # may repeat, and may hold texts that no row uses
    codes: NDArray[np.int32]  # each row's position in `values`

    @classmethod
    def of(cls, texts: pa.Array | pa.ChunkedArray) -> Self:
        encoded = texts.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = _combined(encoded)
        return cls(encoded.dictionary.cast(pa.large_string()), encoded.indices.to_numpy())

    @classmethod
    def constant(cls, text: str, rows: int) -> Self:
        return cls(strings([text]), np.zeros(rows, np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Mask) -> "Column":
        return Column(self.values, self.codes[rows])

    def text(self, row: int) -> str:
        return str(self.values[self.codes[row]].as_py())

    def texts(self) -> pa.LargeStringArray:
        return self.values.take(self.codes)

    def distinct(self) -> pa.LargeStringArray:
        used = np.zeros(len(self.values), bool)
        used[self.codes] = True
        return self.values.filter(used)

    def is_in(self, texts: Iterable[str]) -> Mask:
        return as_mask(pc.is_in(self.values, strings(texts)))[self.codes]

    def matches(self, pattern: str) -> Mask:
        return as_mask(pc.match_substring_regex(self.values, pattern))[self.codes]

    def positions(self, ids: pa.Array) -> NDArray[np.int32]:
        """Each row's position among `ids`, or -1."""
        return positions_in(self.values, ids)[self.codes]

    def tidied(self) -> tuple["Column", int]:
        """The column with its texts tidied, and the number of them that changed."""
        suspect = pc.match_substring_regex(self.values, MAY_BE_UNTIDY)
        before = self.values.filter(suspect).to_pylist()
        after = [tidy(text) for text in before]
        changed = sum(old != new != "" for old, new in zip(before, after, strict=True))
        return Column(pc.replace_with_mask(self.values, suspect, strings(after)), self.codes), changed


def tidy(text: str) -> str:
    """One spelling for texts that nobody can tell apart on a screen."""
    return unicodedata.normalize("NFC", BREAKS.sub(" ", text).strip(BLANK))


def strings(texts: Iterable[str]) -> pa.LargeStringArray:
    return pa.array(list(texts), pa.large_string())


def as_mask(flags: pa.BooleanArray) -> Mask:
    return np.asarray(flags, bool)


def positions_in(texts: pa.Array | pa.ChunkedArray, ids: pa.Array) -> NDArray[np.int32]:
    return np.asarray(pc.index_in(texts, ids).fill_null(-1), np.int32)


def sorted_ids(columns: Iterable[Column]) -> pa.LargeStringArray:
    return pa.chunked_array([column.distinct() for column in columns], pa.large_string()).unique().sort()


def distinct_pairs(ids: Column, values: Column) -> tuple[pa.Table, NDArray[np.int32]]:
    """A table of `id` and `value` in order of first appearance, and each row's position in it."""
    count = len(values.values)
    encoded = pa.array(ids.codes.astype(np.int64) * count + values.codes).dictionary_encode()
    id_codes, value_codes = np.divmod(encoded.dictionary.to_numpy(), count)
    pairs = pa.table({"id": ids.values.take(id_codes), "value": values.values.take(value_codes)})
    return pairs, encoded.indices.to_numpy()


def _combined(encoded: pa.ChunkedArray) -> pa.DictionaryArray:
    # The chunks share one dictionary, which `combine_chunks` would compare once for each of them.
    indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32()).combine_chunks()
    dictionary = encoded.chunks[-1].dictionary if encoded.chunks else strings([])
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)
