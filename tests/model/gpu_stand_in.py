"""faiss-gpu's two entry points, over a CPU index that refuses what an index on a GPU refuses."""

from contextlib import contextmanager
from unittest.mock import patch

import faiss

from query2box.model.gpu_index import GpuFlatIndex


class _Limited:
    def __init__(self, resources, device, index):
        self._index = index

    def search(self, queries, k):
        assert k <= 2048
        return self._index.search(queries, k)


@contextmanager
def faiss_gpu():
    names = {"StandardGpuResources": object, "index_cpu_to_gpu": _Limited, "get_num_gpus": lambda: 1}
    with patch.multiple(faiss, create=True, **names), patch("torch.cuda.current_device", int):
        yield


def flat_index_with_gpu_limits(points, alpha):
    with faiss_gpu():
        return GpuFlatIndex(points, alpha)
