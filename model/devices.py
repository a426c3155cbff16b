"""Where a model computes, and with which index."""

from typing import TYPE_CHECKING, Literal

from query2box.model.errors import SettingError

if TYPE_CHECKING:
    import torch

DeviceName = Literal["auto", "cpu", "cuda"]
IndexName = Literal["auto", "flat"]


def choose_device(name: DeviceName) -> "torch.device":
    import torch  # late, as the command line imports `DeviceName`

    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise SettingError(f"--device cuda: torch {torch.__version__} finds no CUDA GPU. Use --device cpu.")
    return torch.device("cpu")
