"""Lists of strings, and lists of lists, as flat arrays that worker processes can map and share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from query2box.model.arrays import Bytes, Ids, Offsets, kernel


@dataclass(frozen=True)
class Strings:
    starts: Offsets  # (strings + 1,)
    utf8: Bytes

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        encoded = [string.encode() for string in strings]
        return cls(np.cumsum([0, *map(len, encoded)]), np.frombuffer(bytearray().join(encoded), np.uint8))

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        """Several times as quick to index as the arrays."""
        return self.starts.data, self.utf8.data

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, position: int) -> str:
        starts, utf8 = self._views
        return str(utf8[starts[position] : starts[position + 1]], "utf-8")

    def take(self, positions: Iterable[int]) -> list[str]:
        starts, utf8 = self._views
        return [str(utf8[starts[position] : starts[position + 1]], "utf-8") for position in positions]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def find(self, string: str) -> int | None:
        """Where the string stands, given that the list is sorted."""
        position = _bisect(self.starts, self.utf8, string.encode(errors="surrogatepass"))
        return position if position >= 0 else None


@kernel
def _bisect(starts: Offsets, utf8: Bytes, wanted: bytes) -> int:
    low, high = 0, len(starts) - 1
    while low < high:
        middle = (low + high) // 2
        other, same = utf8[starts[middle] : starts[middle + 1]], 0
        shorter = min(len(other), len(wanted))
        while same < shorter and other[same] == wanted[same]:
            same += 1
        if same == len(other) == len(wanted):
            return middle
        if other[same] < wanted[same] if same < shorter else len(other) < len(wanted):
            low = middle + 1
        else:
            high = middle
    return -1


@dataclass(frozen=True)
class Lists:
    starts: Offsets  # (lists + 1,)
    members: Ids

    @classmethod
    def grouped(cls, owners: Ids, members: Ids, count: int) -> "Lists":
        """From pairs, of which each puts a member in one of `count` lists."""
        starts = np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
        return cls(starts, members[np.argsort(owners, kind="stable")].astype(np.int32))

    def __getitem__(self, position: int) -> Ids:
        return self.members[self.starts[position] : self.starts[position + 1]]

    def joined(self, positions: Offsets) -> Ids:
        """The members of those lists, end to end."""
        return self.members[stretches(self.starts, positions)]


def stretches(starts: Offsets, positions: Ids | Offsets) -> Offsets:
    """Every place from `starts[position]` up to the next start, for each position in turn."""
    stops = starts[positions + 1]
    sizes = stops - starts[positions]
    places: Offsets = np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())
    return places
