"""What a user can say about how to train."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from query2box.model.devices import DeviceName
from query2box.training.reading.options import ReadOptions

Preset = Literal["fast", "best", "paper"]


@dataclass(frozen=True)
class TrainOptions:
    preset: Preset = "fast"
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    device: DeviceName = "auto"
    overwrite: bool = False
    resume: bool = False
    start_from: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
