"""`query2box train`, as a function."""

import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from query2box.api.engine import Engine
from query2box.api.frames import write_parquet
from query2box.model.devices import DeviceName
from query2box.model.errors import (
    InputError,
    InterruptedTrainingError,
    ModelError,
    SettingError,
    TrainingError,
)
from query2box.training import pipeline
from query2box.training.options import Preset, TrainOptions
from query2box.training.reading.facts import fact_schema
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.roles import LABELS, TYPES, Schema
from query2box.training.scorecard import scorecard

Location = str | os.PathLike[str]
_FLAG = re.compile(r"(?<![^ (])--(columns|encoding|minutes|overwrite|resume)\b")


def train(
    graph: Any,
    out: Location | None = None,
    *,
    preset: Preset = "fast",
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    labels: Any = None,
    types: Any = None,
    columns: Sequence[str | int] | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    start_from: Location | None = None,
    device: DeviceName = "auto",
) -> Engine:
    """Learn a model, write it to the folder `out` if one is given, and return it ready to query.

    `graph` is a path, a list of (head, relation, tail), or a data frame. `labels` and `types` are each a
    path, a dictionary by id, or a data frame. The other options are those of `query2box train`.
    """
    started = time.monotonic()
    _check(preset, minutes, steps, seed, device)
    with tempfile.TemporaryDirectory(prefix="query2box-") as scratch:

        def file(source: Any, name: str, schema: Schema) -> Path:
            if isinstance(source, str | os.PathLike):
                return Path(source)
            return write_parquet(source, schema, Path(scratch, f"{name}.parquet"))

        folder = Path(scratch, "model") if out is None else Path(out)
        old = None if start_from is None else Path(start_from)
        try:
            reading = ReadOptions(
                columns if columns is None or isinstance(columns, str) else ",".join(map(str, columns)),
                encoding,
                [] if labels is None else [file(labels, "labels", LABELS)],
                [] if types is None else [file(types, "types", TYPES)],
            )
            options = TrainOptions(preset, minutes, steps, seed, device, overwrite, resume, old, reading)
            pipeline.train(file(graph, "graph", fact_schema(reading.columns)), folder, options, started)
        except (InputError, ModelError, TrainingError) as error:
            if out is None and isinstance(error, InterruptedTrainingError):
                raise InterruptedTrainingError(
                    "Interrupted. Give `out` to keep a run that can resume."
                ) from None
            raise type(error)(_in_python_terms(str(error), scratch)) from None
        engine = Engine.load(folder, device=device)  # its mapped files outlive a temporary folder
    print(scorecard(engine.model.validation), file=sys.stderr)
    return engine


def _check(preset: str, minutes: float | None, steps: int | None, seed: int, device: str) -> None:
    for name, is_valid, wanted in [
        ("preset", preset in get_args(Preset), f"one of {', '.join(get_args(Preset))}"),
        ("device", device in get_args(DeviceName), f"one of {', '.join(get_args(DeviceName))}"),
        ("minutes", minutes is None or 0 < minutes < math.inf, "a number above 0"),
        ("steps", steps is None or (isinstance(steps, int) and steps > 0), "a whole number above 0"),
        ("seed", isinstance(seed, int) and 0 <= seed < 2**63, "a whole number from 0 up"),
    ]:
        if not is_valid:
            raise SettingError(f"{name} must be {wanted}.")


def _in_python_terms(message: str, scratch: str) -> str:
    """The readers speak of files and flags."""
    message = re.sub(rf"{re.escape(scratch)}.(\w+)\.parquet", r"\1", message)
    return _FLAG.sub(
        lambda flag: f"{flag[1]}={'True' if flag[1] in ('overwrite', 'resume') else ''}", message
    )
