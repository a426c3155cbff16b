"""`query2box evaluate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from query2box.commands.options import Columns, Device, Encoding, Json, Model
from query2box.model.errors import ModelError
from query2box.training.reading.options import ReadOptions


def evaluate(
    model: Model,
    queries: Annotated[Path | None, Argument(help="JSON Lines of queries, with their hard answers.")] = None,
    facts: Annotated[
        Path | None, Option(metavar="FILE", help="Sample queries from these unseen facts.")
    ] = None,
    split: Annotated[
        Literal["test", "valid"], Option(help="`valid` treats only train facts as known.")
    ] = "test",
    method: Annotated[Literal["box"], Option(help="How to rank.")] = "box",
    limit: Annotated[int | None, Option(min=1, metavar="N", help="A fixed sample of each shape.")] = None,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Score a model on hidden answers. With no file, print the figures that training saved."""
    if queries and facts:
        raise BadParameter("give a file of queries or --facts, not both.")
    from rich.console import Console
    from rich.progress import track

    from query2box.model.folder import load_model
    from query2box.training import evaluation, exams
    from query2box.training.cores import all_cores
    from query2box.training.distances import distance_device
    from query2box.training.scorecard import UNMEASURED, scorecard

    trained = load_model(model)
    figures = trained.validation
    if path := queries or facts:
        known = exams.known_graph(trained, split)
        prepare = exams.read_exam if queries else exams.sample_exam
        exam = prepare(path, trained, known, limit, ReadOptions(columns, encoding))
        for note in exam.notes:
            print(note, file=sys.stderr)
        boxes = trained.box_model().to(distance_device(device))
        console = Console(stderr=True)
        bar = partial(
            track, description="scoring", console=console, transient=True, disable=not console.is_terminal
        )
        with all_cores() as cores:
            weights, relations = trained.radius_weights, trained.relations.ids
            figures = evaluation.evaluate(boxes, weights, exam.cases, known, relations, cores, bar)
    if figures is None:
        raise ModelError(f"{model}: {UNMEASURED} Give --facts to score it on facts that it has not seen.")
    print(figures.model_dump_json(indent=2) if as_json else scorecard(figures))
