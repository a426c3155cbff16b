"""Clusters of the link scorer's points, so that a hop on a large graph reads only some of them."""

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.checked_faiss import faiss
from query2box.model.links import NO_CLUSTERS, Clusters
from query2box.model.strings import Lists
from query2box.training.cores import Cores

_MOST_UNCLUSTERED = 100_000
_CLUSTERS = 2048


def cluster(points: Floats, cores: Cores) -> Clusters:
    if len(points) <= _MOST_UNCLUSTERED:
        return NO_CLUSTERS
    faiss.omp_set_num_threads(cores.count)
    means = faiss.Kmeans(
        points.shape[1], _CLUSTERS, niter=6, min_points_per_centroid=1, max_points_per_centroid=40
    )
    means.train(points)
    owners = means.assign(points)[1]
    return Clusters(means.centroids, Lists.grouped(owners, np.arange(len(points), dtype=np.int32), _CLUSTERS))
