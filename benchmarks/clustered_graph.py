"""Write a large made-up graph that can be learned: latent clusters, and skewed degrees.

python benchmarks/clustered_graph.py OUT.tsv ENTITIES FACTS
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

RELATIONS, CLUSTER_SIZE = 40, 200


def clustered_facts(entities: int, facts: int) -> np.ndarray:
    """Each relation leads from a cluster to one other, and within that mostly to its popular members."""
    rng, clusters = np.random.default_rng(0), entities // CLUSTER_SIZE
    heads = (entities * rng.random(facts) ** 1.5).astype(np.int64)
    relations = (heads % clusters + 3 * rng.integers(4, size=facts)) % RELATIONS  # four for each cluster
    leads_to = rng.integers(clusters, size=(RELATIONS, clusters))[relations, heads % clusters]
    tails = leads_to + clusters * (CLUSTER_SIZE * rng.random(facts) ** 3).astype(np.int64)
    keys = np.unique((heads * RELATIONS + relations) * entities + tails)
    return np.column_stack(np.unravel_index(keys, (entities, RELATIONS, entities))).astype(np.int32)


def main(out: str, entities: str, facts: str) -> None:
    numbers = clustered_facts(int(entities), int(facts)).T
    names = [
        pc.binary_join_element_wise(prefix, pa.array(column).cast(pa.string()), "")
        for prefix, column in zip("ere", numbers, strict=True)
    ]
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    csv.write_csv(pa.table(names, names=["head", "relation", "tail"]), out, options)


if __name__ == "__main__":
    main(*sys.argv[1:])
