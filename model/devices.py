"""Where torch computes."""

from typing import Literal

import torch

from query2box.model.errors import SettingError

DeviceName = Literal["auto", "cpu", "cuda"]


def choose_device(name: DeviceName) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise SettingError(f"--device cuda: torch {torch.__version__} finds no CUDA GPU. Use --device cpu.")
    return torch.device("cpu")
