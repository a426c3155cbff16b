"""What computes a served model's boxes, and the index that searches them."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from query2box.model.devices import DeviceName, IndexName, choose_device
from query2box.model.flat_index import FlatIndex
from query2box.model.fused_boxes import FusedBoxes
from query2box.model.index import BoxIndex
from query2box.model.scan_index import ScanIndex
from query2box.model.trained import TrainedModel

if TYPE_CHECKING:
    from query2box.model.boxes import BoxModel


@dataclass(frozen=True)
class Backend:
    device: Literal["cpu", "cuda"]
    boxes: "BoxModel | FusedBoxes"
    index: BoxIndex

    @property
    def nodes_at_once(self) -> int:
        """Of a batch's queries. A GPU wants much work in each call; a CPU wants it to stay in cache."""
        return 2**14 if self.device == "cuda" else 2**9


def choose_backend(model: TrainedModel, index: IndexName, device: DeviceName) -> Backend:
    """`auto` is the CPU: a GPU pays only in large batches, so it has to be asked for."""
    architecture = model.architecture
    if device != "cuda" and architecture.operators == "tuned":
        return Backend("cpu", FusedBoxes(architecture, model.weights), _cpu_index(model, index))

    # Late, as torch takes longer to import than all the rest.
    from query2box.model.gpu_index import index_for_gpu
    from query2box.model.operators import box_model

    if device != "cuda":  # the paper's networks are so wide that torch's matrix products are the quicker way
        return Backend("cpu", box_model(model), _cpu_index(model, index))
    boxes, on_cpu = box_model(model).to(choose_device(device)), partial(_cpu_index, model, index)
    return Backend("cuda", boxes, index_for_gpu(model.points, boxes.entities, architecture.alpha, on_cpu))


def _cpu_index(model: TrainedModel, name: IndexName) -> BoxIndex:
    if name == "flat":
        return FlatIndex(model.points, model.architecture.alpha)
    return ScanIndex(model.points, model.codes)
