"""`query2box train`."""

import math
import shlex
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from query2box.commands.options import Columns, Device, Encoding, Graph, Labels, Types
from query2box.training.options import Preset, TrainOptions
from query2box.training.reading.options import ReadOptions


def train(
    graph: Graph,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to write.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model in that folder.")] = False,
    preset: Annotated[
        Preset, Option(help="`best` is larger and slower; `paper` is Ren et al. exactly.")
    ] = "fast",
    minutes: Annotated[
        float | None,
        Option(help="Finish within this time. Training also stops when validation stops improving."),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Train for this many steps, for a repeatable run.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, max=2**63 - 1, metavar="N", help="Seeds the weights and the sampling.")
    ] = 0,
    labels: Labels = None,
    types: Types = None,
    columns: Columns = None,
    encoding: Encoding = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the interrupted run in MODEL.partial.")
    ] = False,
    start_from: Annotated[
        Path | None,
        Option("--from", metavar="OLD_MODEL", help="Start from this model. GRAPH is the whole new graph."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Learn a model from a graph, and say how good it is."""
    started = time.monotonic()
    if minutes is not None and not 0 < minutes < math.inf:
        raise BadParameter("it must be a number above 0.", param_hint="--minutes")
    from query2box.training import pipeline
    from query2box.training.scorecard import scorecard

    reading = ReadOptions(columns, encoding, labels or (), types or ())
    options = TrainOptions(preset, minutes, steps, seed, device, overwrite, resume, start_from, reading)
    if model := pipeline.train(graph, out, options, started):
        print(scorecard(model.validation), flush=True)
        took = time.monotonic() - started
        print(
            f"Wrote model {model.id} in {took:,.0f} s. Next: query2box serve {shlex.quote(str(out))}",
            file=sys.stderr,
        )
