"""`query2box evaluate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from query2box.commands.options import Columns, Device, Encoding, Json, Model
from query2box.model.errors import ModelError
from query2box.training.reading.options import ReadOptions


def evaluate(
    model: Model,
    queries: Annotated[Path | None, Argument(help="JSON Lines of queries, with their hard answers.")] = None,
    facts: Annotated[
        Path | None,
        Option(metavar="FILE", help="Unseen facts: to sample queries from, or those behind QUERIES."),
    ] = None,
    split: Annotated[
        Literal["test", "valid"], Option(help="`valid` treats only train facts as known.")
    ] = "test",
    method: Annotated[Literal["box", "beam"], Option(help="How to rank.")] = "box",
    limit: Annotated[int | None, Option(min=1, metavar="N", help="A fixed sample of each shape.")] = None,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Score a model on hidden answers. With no file, print the figures that training saved."""
    from query2box.model.folder import load_model
    from query2box.model.manifest import Evaluation
    from query2box.training.scorecard import UNMEASURED, scorecard

    trained = load_model(model)
    saved, options = trained.validation, ReadOptions(columns, encoding)
    figures: Evaluation | None = saved.beam if saved and method == "beam" else saved
    if queries or facts:
        from rich.console import Console
        from rich.progress import track

        from query2box.training import evaluation, exams
        from query2box.training.cores import all_cores
        from query2box.training.distances import distance_device
        from query2box.training.methods import method_of

        known = exams.known_graph(trained, split)
        exam = exams.read_exam(queries, trained, known, method, limit, options) if queries else None
        exam = exams.sample_exam(facts, trained, known, method, limit, options, exam) if facts else exam
        assert exam
        for note in exam.notes:
            print(note, file=sys.stderr)
        if removed := trained.training.removed_facts:
            print(
                f"This model began from one that knew {removed:,} facts since removed. If those are "
                "among the hidden ones, the figures are too high: train without --from.",
                file=sys.stderr,
            )
        if not facts:
            print(
                "Add --facts with the hidden facts for calibration, and figures by facts missing.",
                file=sys.stderr,
            )
        ranking, curve = method_of(trained, method, known, distance_device(device))
        console = Console(stderr=True)
        bar = partial(
            track, description="scoring", console=console, transient=True, disable=not console.is_terminal
        )
        with all_cores() as cores:
            exposure, relations = trained.links.exposure, trained.relations.ids
            figures = evaluation.evaluate(ranking, exam, curve, exposure, relations, cores, bar)
    if figures is None:
        raise ModelError(f"{model}: {UNMEASURED} Give --facts to score it on facts that it has not seen.")
    print(figures.model_dump_json(indent=2) if as_json else scorecard(figures))
