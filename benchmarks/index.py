"""The default index beside the lifted flat one: agreement with the dense formula, and the time of a search.

python benchmarks/index.py MODEL DATA/fb15k-237/paper-valid.jsonl.gz [QUERIES_A_SHAPE]
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from query2box.model.distance import Box, BoxUnion, box_distance
from query2box.model.dnf import to_dnf
from query2box.model.flat_index import FlatIndex
from query2box.model.folder import load_model
from query2box.model.index import BoxIndex, Hits
from query2box.model.operators import box_model
from query2box.model.scan_index import ScanIndex
from query2box.training.exams import read_exam
from query2box.training.reading.options import ReadOptions

ROUNDING = 2e-5  # relative: two ways to sum float32 may order entities this close differently
INSIDE = (1, 3, 10, 30, 100, 300, 1000, 5000)  # radii are chosen to hold so many entities


def dense(points: np.ndarray, boxes: BoxUnion) -> np.ndarray:
    box = Box(torch.tensor(boxes.centers), torch.tensor(boxes.offsets))
    blocks = torch.from_numpy(points)[:, None].split(256)  # small enough to stay in cache
    return torch.cat([box_distance(block, box, float(boxes.alpha)).amin(1) for block in blocks]).numpy()


def agrees(hits: Hits, distances: np.ndarray, cut: float) -> bool:
    found = np.zeros(len(distances), bool)
    found[hits.entities] = True
    return found[distances < cut * (1 - ROUNDING)].all() and not found[distances > cut * (1 + ROUNDING)].any()


def check(index: BoxIndex, points: np.ndarray, queries: list[BoxUnion]) -> None:
    counts = Counter()
    for boxes in queries:
        distances = dense(points, boxes)
        rising = np.sort(distances).tolist()
        radii = [0, *(rising[count - 1] * 1.0001 for count in INSIDE if count < len(rising)), 2 * rising[-1]]
        top, *ranges = (
            index.search(boxes, 10),
            *(index.search(boxes, len(points), radius) for radius in radii),
        )
        counts["the same top 10"] += len(top.entities) == 10 and agrees(top, distances, rising[9])
        counts["the same set at every radius"] += all(map(agrees, ranges, [distances] * len(radii), radii))
        counts["only right distances"] += all(
            np.allclose(hits.distances, distances[hits.entities], rtol=ROUNDING) for hits in (top, *ranges)
        )
    for what, count in counts.items():
        print(f"{index.name}: {count:,} of {len(queries):,} queries ({count / len(queries):.2%}) have {what}")


def milliseconds(index: BoxIndex, queries: list[BoxUnion]) -> np.ndarray:
    times = []
    for boxes in [queries[0], *queries]:
        started = time.perf_counter()
        index.search(boxes, 10)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times[1:])


def main(folder: str, queries_file: str, limit: str | None = None) -> None:
    torch.set_num_threads(1)
    model = load_model(Path(folder))
    exam = read_exam(
        Path(queries_file), model, model.train_graph(), "box", limit and int(limit), ReadOptions()
    )
    boxes = box_model(model)
    queries = [boxes.embed_union(to_dnf(case.query)) for case in exam.cases]
    scan, flat = ScanIndex(model.points, model.codes), FlatIndex(model.points, model.architecture.alpha)
    print(f"{len(model.points):,} entities, {model.architecture.dim} dimensions, top 10, one thread")
    times = {index.name: milliseconds(index, queries) for index in (flat, scan)}
    for name, taken in times.items():
        median, worst = np.quantile(taken, [0.5, 0.99])
        print(f"{name}: mean {taken.mean():.3f} ms, median {median:.3f} ms, 99% {worst:.3f} ms")
    print(f"ratio of means: {times[flat.name].mean() / times[scan.name].mean():.1f}", flush=True)
    check(scan, model.points, queries)


if __name__ == "__main__":
    main(*sys.argv[1:])
