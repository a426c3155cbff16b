"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from query2box.model.devices import DeviceName

Graph = Annotated[
    Path,
    Argument(help="A file of facts, or a folder with train and perhaps valid, labels and types files."),
]
Model = Annotated[Path, Argument(help="A model folder, as `train` writes it.")]
Columns = Annotated[
    str | None, Option(metavar="H,R,T", help="The columns that hold head, relation and tail.")
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as utf-8 or cp1252.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A file of ids and their labels.")]
Types = Annotated[Path | None, Option(metavar="FILE", help="A file of ids and their types.")]
Device = Annotated[DeviceName, Option(help="Where torch computes.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
