"""Clusters of a large graph's points, so that a search or a hop can read only some of them."""

import numpy as np

from query2box.model.arrays import Floats, Ids
from query2box.model.checked_faiss import faiss
from query2box.model.links import NO_CLUSTERS, Clusters
from query2box.model.strings import Lists

FEWEST_ENTITIES = 100_000  # below this, reading every entity is quick enough


def clusters_if_large(points: Floats) -> Clusters:
    if len(points) < FEWEST_ENTITIES:
        return NO_CLUSTERS
    centroids, homes = cluster(points)
    return Clusters(centroids, Lists.grouped(homes, np.arange(len(points), dtype=np.int32), len(centroids)))


def cluster(points: Floats) -> tuple[Floats, Ids]:
    """Centroids, and each entity's. k-means within the cells of a coarser k-means is many times as quick."""
    wanted = 4 * len(points) ** 0.5
    coarse, cells = _k_means(points, round(wanted**0.5))
    members = Lists.grouped(cells, np.arange(len(points), dtype=np.int32), len(coarse))
    centroids: list[Floats] = []
    homes = np.empty(len(points), np.int32)
    for entities in filter(len, map(members.__getitem__, range(len(coarse)))):
        finer, places = _k_means(points[entities], max(1, round(wanted * len(entities) / len(points))))
        homes[entities] = len(centroids) + places
        centroids.extend(finer)
    return np.array(centroids), homes


def _k_means(points: Floats, count: int) -> tuple[Floats, Ids]:
    means = faiss.Kmeans(
        points.shape[1], count, niter=10, min_points_per_centroid=1, max_points_per_centroid=64
    )
    means.train(points)
    return means.centroids, means.assign(points)[1].astype(np.int32)
