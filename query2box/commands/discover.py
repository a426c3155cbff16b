"""`query2box discover`: facts from sentences."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from query2box.commands.options import Encoding


def discover(
    sentences: Annotated[
        Path, Argument(help="JSON Lines, each with a text, and a head and a tail that have an id and a span.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for facts.tsv, labels.tsv and report.txt.")],
    relations: Annotated[int, Option(min=2, max=200, metavar="K", help="The most relations to find.")] = 10,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Leave out facts with a lower confidence, from 0 to 1.")
    ] = 0.0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace those three files.")] = False,
    skip_bad_lines: Annotated[
        bool, Option("--skip-bad-lines", help="Report bad lines and go on without them.")
    ] = False,
    seed: Annotated[
        int, Option(min=0, max=2**63 - 1, metavar="N", help="Seeds the weights and the sampling.")
    ] = 0,
    steps: Annotated[
        int | None,
        Option(
            min=1,
            max=10**9,
            metavar="N",
            help="Train for this many steps, not three passes over the sentences.",
        ),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Guess relations, and facts for `train`, from sentences with linked entities."""
    if not 0 <= min_confidence <= 1:
        raise BadParameter("it must be a number from 0 to 1.", param_hint="--min-confidence")
    from query2box.training.discovery import pipeline
    from query2box.training.discovery.output import FACTS, LABELS, REPORT
    from query2box.training.discovery.report import score_lines, summary
    from query2box.training.terminal import Terminal

    options = pipeline.DiscoverOptions(
        relations, min_confidence, seed, steps, encoding, skip_bad_lines, overwrite
    )
    found = pipeline.discover(sentences, out, options, Terminal())
    kept = sum(len(relation.facts) for relation in found.relations)
    doubtful = f", and left out {found.pairs - kept:,} below --min-confidence" if kept < found.pairs else ""
    command = "query2box", "train", out / FACTS, "--labels", out / LABELS, "--out", out / "model"
    lines = [
        summary(found.relations),
        "",
        *([*score_lines(found.scores, found.scored), ""] if found.scores else []),
        f"Wrote {kept:,} facts in {len(found.relations)} relations{doubtful}.",
        f"These are guesses. Review them in {out / REPORT}, rename or drop relations, and then run:",
        f"  {shlex.join(map(str, command))}",
    ]
    print(*lines, sep="\n")
