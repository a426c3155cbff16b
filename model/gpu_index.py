"""Searching on a GPU. It proposes candidates; filters, and lists too long for it, are left to the CPU."""

import threading
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from query2box.model.arrays import Flags, Floats
from query2box.model.checked_faiss import faiss
from query2box.model.distance import Box, BoxUnion, box_distance
from query2box.model.errors import SettingError
from query2box.model.flat_index import FlatIndex
from query2box.model.index import BoxIndex, Candidates

_PAIRS_AT_ONCE = 2**26  # of a box and an entity, at eight bytes each
_CHECKED = 60  # candidates for each box


def index_for_gpu(
    points: Floats, on_gpu: torch.Tensor, alpha: float, on_cpu: Callable[[], BoxIndex]
) -> BoxIndex:
    """faiss-gpu where it is installed, or else whichever of Triton and the CPU proves quicker here."""
    boxes = _sample_boxes(points, alpha)
    if faiss.get_num_gpus():
        return checked(GpuFlatIndex(points, alpha), on_gpu, boxes)
    indexes = [on_cpu()]
    try:
        indexes.append(checked(TritonIndex(points, on_gpu), on_gpu, boxes))
    except Exception as error:  # Triton may be missing, or lack a C compiler, and fails in many ways
        warnings.warn(f"Searching on the CPU, as Triton does not work here: {error}", stacklevel=1)
    queries = boxes.split()
    return min(
        indexes, key=lambda index: min(timeit.repeat(lambda: list(index.search_many(queries, 10)), number=1))
    )


class GpuFlatIndex(FlatIndex):
    name = "gpu-flat"
    most_candidates = 2048  # FAISS's limit
    boxes_at_once = 1024

    def __init__(self, points: Floats, alpha: float) -> None:
        super().__init__(points, alpha)
        self._resources = faiss.StandardGpuResources()
        self._index = faiss.index_cpu_to_gpu(self._resources, torch.cuda.current_device(), self._index)
        self._lock = threading.Lock()  # an index on a GPU is not thread-safe

    def _ask(self, lifted: Floats, count: int, allowed: Flags | None) -> Any:
        with self._lock:
            return self._index.search(lifted, count)


class TritonIndex(BoxIndex):
    """The trainer's kernel measures every entity."""

    name = "triton"

    def __init__(self, points: Floats, on_gpu: torch.Tensor) -> None:
        super().__init__(points)
        self._on_gpu = on_gpu
        self._everyone = torch.arange(len(points), dtype=torch.int32, device=on_gpu.device)
        self.boxes_at_once = max(1, _PAIRS_AT_ONCE // len(points))

    def propose(self, boxes: BoxUnion, count: int, allowed: Flags | None, exhaustive: bool) -> Candidates:
        from query2box.model.triton_distances import triton_distances

        everyone = self._everyone.expand(len(boxes.centers), -1)
        distances = triton_distances(self._on_gpu, everyone, _like(self._on_gpu, boxes), float(boxes.alpha))
        estimates, entities = distances.topk(count, largest=False)
        return Candidates(entities.cpu().numpy(), estimates.cpu().numpy())


def checked(index: BoxIndex, points: torch.Tensor, boxes: BoxUnion) -> BoxIndex:
    """The index, if its candidates and their estimates are those of the dense formula."""
    count, alpha = min(_CHECKED, len(points)), float(boxes.alpha)
    for box, entities, estimates in zip(
        boxes.split()[:4], *index.propose(boxes, count, None, True), strict=False
    ):
        blocks = [box_distance(block, _like(points, box), alpha) for block in points.split(2**16)]
        distances = torch.cat(blocks).cpu().numpy()
        rounding = 1e-4 * float(distances.max() + box.offsets.sum())
        if not np.allclose([np.sort(distances)[:count], distances[entities]], estimates, 0, rounding):
            raise SettingError(f"The {index.name} index gives wrong distances on this GPU. Use --device cpu.")
    return index


def _sample_boxes(points: Floats, alpha: float) -> BoxUnion:
    random = np.random.default_rng(0)
    one, other = points[random.integers(len(points), size=(2, 64))]
    return BoxUnion((3 * one + other) / 4, np.abs(one - other) / 4, np.float32(alpha))


def _like(points: torch.Tensor, boxes: BoxUnion) -> Box:
    return Box(points.new_tensor(boxes.centers), points.new_tensor(boxes.offsets))
