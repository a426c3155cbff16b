"""Finding names in spite of case, accents and typos: shared trigrams shortlist, and edit distance ranks."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.utils import default_process

from query2box.model.arrays import Bytes, Ids, Offsets, kernel
from query2box.model.strings import Lists, Strings

_ACCENTS = re.compile("[\u0300-\u036f]")
_SPACE = ord(" ")
_MOST_POSTINGS = 2_000_000  # read for one search; the commonest trigrams, which say least, go unread


def fold(text: str) -> str:
    """Lower case, without accents or punctuation. Stored trigram lists depend on this."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return default_process(text) or text


def similarity(wanted: str, name: str) -> float:
    """From 0 to 100, for folded text. A whole name counts most, then its start, then any part."""
    whole = fuzz.ratio(wanted, name)
    part = fuzz.partial_ratio(wanted, name) if len(wanted) <= len(name) else 0
    in_part = 0.8 * part + 0.1 * whole + 4 * name.startswith(wanted)
    return max(whole, 0.95 * fuzz.token_sort_ratio(wanted, name), in_part)


def index_trigrams(texts: Iterable[str]) -> Lists:
    """For each bucket of trigrams, the texts that hold one."""
    folded = Strings.of(map(fold, texts))
    buckets = min(2**20, max(2**8, len(folded.utf8) // 4))
    starts = np.zeros(buckets + 2, np.int64)
    _post(folded.starts, folded.utf8, np.full(buckets, -1, np.int32), starts[2:], np.empty(0, np.int32))
    starts = starts.cumsum()
    members = np.empty(starts[-1], np.int32)
    _post(folded.starts, folded.utf8, np.full(buckets, -1, np.int32), starts[1:-1], members)
    return Lists(starts[:-1], members)


def shortlist(trigrams: Lists, wanted: str, lengths: Offsets, count: int) -> list[int]:
    """The texts that share most trigrams with the folded one; among equals, the shortest."""
    utf8, size = f"  {wanted} ".encode(errors="replace"), len(trigrams.starts) - 1
    buckets = {_bucket(utf8[i], utf8[i + 1], utf8[i + 2], size) for i in range(len(utf8) - 2)}
    shared = np.zeros(len(lengths), np.uint8)
    unread = _MOST_POSTINGS
    for postings in sorted((trigrams[bucket] for bucket in buckets), key=len)[:255]:
        if unread > 0:
            _vote(postings, shared)
            unread -= len(postings)
    least = int(shared.max(initial=0))
    while least and np.count_nonzero(shared >= least) < count:
        least -= 1
    sure, tied = np.flatnonzero(shared > least), np.flatnonzero(shared == least)
    if len(tied) > count:
        tied = tied[np.argpartition(lengths[tied], count)[:count]]
    return [*sure.tolist(), *tied.tolist()]


@kernel
def _bucket(first: int, second: int, third: int, buckets: int) -> int:
    """A word's first letter stands alone, whatever word comes before, so that prefixes match."""
    first = _SPACE if second == _SPACE else first
    return ((first << 16 | second << 8 | third) * 2654435761 >> 12) % buckets


@kernel
def _post(starts: Offsets, utf8: Bytes, last_text: Ids, cursors: Offsets, members: Ids) -> None:
    """Move each bucket's cursor once for each text in it. With no `members` to fill, that counts them."""
    for text in range(len(starts) - 1):
        first = second = _SPACE
        for position in range(starts[text], starts[text + 1] + 1):
            third = utf8[position] if position < starts[text + 1] else _SPACE
            bucket = _bucket(first, second, third, len(cursors))
            if last_text[bucket] != text:
                last_text[bucket] = text
                if len(members):
                    members[cursors[bucket]] = text
                cursors[bucket] += 1
            first, second = second, third


@kernel
def _vote(postings: Ids, shared: Bytes) -> None:
    for text in postings:
        shared[text] += 1
