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
    str | None,
    Option(metavar="H,R,T", help="The head, relation and tail columns. R may be a constant: =causes."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as utf-8 or cp1252.")]
Labels = Annotated[list[Path] | None, Option(metavar="FILE", help="Ids and their labels. May be repeated.")]
Types = Annotated[list[Path] | None, Option(metavar="FILE", help="Ids and their types. May be repeated.")]
Device = Annotated[DeviceName, Option(help="Where torch computes.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
