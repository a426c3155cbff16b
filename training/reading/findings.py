"""What a user should know about a graph before trusting a model of it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from query2box.training.dataset import Facts
from query2box.training.reading.columns import Mask
from query2box.training.reading.keys import Sizes, fact_keys, pair_keys
from query2box.training.reading.report import RARE_BELOW, Finding, Leaks, Mirror
from query2box.training.splitting import is_among, is_covered

EXAMPLES = 5
MIRROR_SHARE = 0.8
MIRROR_SAMPLE = 500_000
MOST_MATCHES = 5_000_000
MANGLED = (
    r"^([-?.]|\\N|N/?A|<NA>|nan|NaN|None|null|NULL"  # gaps
    r"|#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!)"  # a spreadsheet's errors
    r"|\d[.,]\d+E\+\d+|\d+\.0"  # numbers
    r"|\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec))$"  # genes such as MARCH1
)


def listed(ids: pa.Array) -> Finding:
    return Finding(len(ids), tuple(ids[:EXAMPLES].to_pylist()))


def rare_entities(facts: Facts, ids: pa.Array) -> Finding:
    degrees = np.bincount(facts[:, 0], minlength=len(ids)) + np.bincount(facts[:, 2], minlength=len(ids))
    return listed(ids.filter(degrees < RARE_BELOW))


def look_alikes(ids: pa.Array) -> Finding:
    """Groups of ids that differ only by case, by spacing, or by the ".0" that a spreadsheet adds."""
    folded = pc.utf8_lower(pc.utf8_normalize(ids, "NFKC"))
    folded = pc.replace_substring_regex(folded, r"\pZ+|\.0$", "").dictionary_encode().indices.to_numpy()
    groups = np.flatnonzero(np.bincount(folded) > 1)
    examples = (" ~ ".join(ids.filter(folded == group)[:EXAMPLES].to_pylist()) for group in groups[:EXAMPLES])
    return Finding(len(groups), tuple(examples))


def mangled(ids: pa.Array) -> Finding:
    return listed(ids.filter(pc.match_substring_regex(ids, MANGLED)))


def mirrors(facts: Facts, entity_count: int, relation_ids: pa.Array) -> tuple[Mirror, ...]:
    """Relations whose facts are mostly stated again from tail to head, by themselves or by another."""
    count = len(relation_ids)
    sizes = (entity_count, count)
    links = np.sort(pair_keys(facts[:, 0], facts[:, 2], sizes) * count + facts[:, 1])
    sample = facts[:: 1 + len(facts) // MIRROR_SAMPLE]
    sample = sample[sample[:, 0] != sample[:, 2]]
    turned = np.sort(pair_keys(sample[:, 2], sample[:, 0], sizes) * count + sample[:, 1])
    relations = turned % count

    starts = np.searchsorted(links, turned - relations)
    lengths = np.searchsorted(links, turned - relations + count) - starts
    if lengths.sum() > MOST_MATCHES:  # few entities, with hundreds of relations between each two
        kept = np.random.default_rng(0).random(len(lengths)) < MOST_MATCHES / lengths.sum()
        relations, starts, lengths = relations[kept], starts[kept], lengths[kept]
    matches = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    couples, together = np.unique(
        np.repeat(relations, lengths) * count + links[matches] % count, return_counts=True
    )
    shares = together / np.bincount(relations, minlength=count)[couples // count]

    found: dict[frozenset[int], Mirror] = {}
    strong = np.flatnonzero((shares >= MIRROR_SHARE) & (together > 1))
    for at in strong[np.argsort(-together[strong], kind="stable")]:
        one, other = divmod(int(couples[at]), count)
        mirror = Mirror(relation_ids[one].as_py(), relation_ids[other].as_py(), round(float(shares[at]), 3))
        found.setdefault(frozenset((one, other)), mirror)
    return tuple(found.values())


def find_leaks(held_out: Facts, known: Facts, sizes: Sizes) -> tuple[Mask, Leaks]:
    """Which held-out facts are known already, and how many more the known facts give away."""
    repeated = is_among(fact_keys(held_out, sizes), fact_keys(known, sizes))
    turned = pair_keys(held_out[:, 2], held_out[:, 0], sizes)
    mirrored = is_among(turned, pair_keys(known[:, 0], known[:, 2], sizes)) & ~repeated
    unseen = ~is_covered(held_out, known)
    return repeated, Leaks(len(held_out), int(repeated.sum()), int(mirrored.sum()), int(unseen.sum()))
