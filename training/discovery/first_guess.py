"""Where learning starts: sentences grouped by the kinds of entity that they link.

From a random start, the loss is as content to split sentences by topic (French things, German things) as by
relation. An entity's kind shows in the words round its mentions, averaged over all its partners.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize, one_hot

from query2box.model.checked_faiss import faiss
from query2box.training.discovery.corpus import Corpus

_NEAR = torch.tensor([-3, -2, -1, 1, 2, 3])
_SENTENCE_WEIGHT = 4  # of the whole sentence's mean vector, where the word next to a mention has 1
_OWN_WEIGHT = 0.1  # of a sentence's own words beside its entities' profiles
_DOUBT = 2  # a profile from this many partners counts a quarter
_SAMPLE = 10_000
_SMALL_GROUPS = 100
_SIZE_POWER = 0.25  # Ward's rule has 1, which would split a large relation to make the groups even


def first_guess(corpus: Corpus, vectors: Tensor, relations: int, seed: int) -> Tensor:
    """A relation for each sentence: k-means finds many small groups, and the most alike are merged."""
    profiles, usual = _profiles(corpus, vectors)

    def describe(rows: Tensor) -> Tensor:
        kinds = profiles[corpus.entities(rows), torch.arange(2)]
        return normalize((kinds + _OWN_WEIGHT * (_contexts(corpus, vectors, rows) - usual)).flatten(1))

    sample = describe(torch.randperm(len(corpus))[:_SAMPLE])
    count = min(max(_SMALL_GROUPS, 2 * relations), len(sample))
    means = faiss.Kmeans(
        sample.shape[1], count, niter=15, spherical=True, seed=seed % 2**31, min_points_per_centroid=1
    )
    means.train(sample.numpy())
    centers = torch.from_numpy(means.centroids)
    centers = centers[(sample @ centers.T).argmax(1).unique()]  # less those that won nothing
    members = one_hot((sample @ centers.T).argmax(1), len(centers)).float()
    merged = merge_groups(members.T @ sample, members.sum(0), relations)
    return torch.cat([merged[(describe(rows) @ centers.T).argmax(1)] for rows in corpus.chunks()])


def merge_groups(sums: Tensor, sizes: Tensor, count: int) -> Tensor:
    """Each group's new number, once those that point most nearly the same way are joined into `count`."""
    merged = torch.arange(len(sums))
    while len(sums) > count:
        directions = normalize(sums)
        costs = (1 - directions @ directions.T) * (
            sizes[:, None] * sizes / (sizes[:, None] + sizes)
        ) ** _SIZE_POWER
        kept, gone = sorted(divmod(int(costs.fill_diagonal_(torch.inf).argmin()), len(sums)))
        moved = torch.arange(len(sums))
        moved[gone], moved[gone + 1 :] = kept, moved[gone + 1 :] - 1
        sums, sizes = (torch.zeros_like(old[1:]).index_add_(0, moved, old) for old in (sums, sizes))
        merged = moved[merged]
    return merged


def _profiles(corpus: Corpus, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """How each entity's contexts differ from the usual one, as a head and as a tail; and the usual one."""
    weights = 1 / corpus.pair_of.bincount()[corpus.pair_of]  # so that each pair counts once
    sums = torch.zeros(len(corpus.entity_ids), 2, (len(_NEAR) + 1) * vectors.shape[1])
    for rows in corpus.chunks():
        contexts = _contexts(corpus, vectors, rows) * weights[rows, None, None]
        for side, entities in enumerate(corpus.entities(rows).T):
            sums[:, side].index_add_(0, entities, contexts[:, side])
    usual = sums.sum(0) / len(corpus.pairs)
    partners = torch.stack([side.bincount(minlength=len(sums)) for side in corpus.pairs.T], 1)[
        ..., None
    ].float()
    return sums.addcmul_(partners, usual, value=-1).mul_(partners / (partners + _DOUBT) ** 2), usual


def _contexts(corpus: Corpus, vectors: Tensor, rows: Tensor) -> Tensor:
    """For each mention, the words near it, in order, and the mean of its sentence: (rows, 2, width)."""
    near = corpus.tokens_at(rows, (corpus.mentions[rows, :, None] + _NEAR).flatten(1)).view(len(rows), 2, -1)
    lengths = corpus.bounds[rows + 1] - corpus.bounds[rows]
    starts = lengths.cumsum(0) - lengths
    places = torch.arange(int(lengths.sum())) + (corpus.bounds[rows] - starts).repeat_interleave(lengths)
    whole = _SENTENCE_WEIGHT * embedding_bag(corpus.tokens[places], vectors, starts.int())
    return torch.cat([(vectors[near] / _NEAR.abs()[:, None]).flatten(2), whole[:, None].expand(-1, 2, -1)], 2)
