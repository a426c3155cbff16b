"""Which files make up a graph."""

from pathlib import Path

from query2box.model.errors import InputError
from query2box.training.reading.facts import GRAPH_READERS
from query2box.training.reading.tables import READERS
from query2box.training.reading.text import plain_name

PARTS = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test",),
    "labels": ("labels",),
    "types": ("types",),
}


def find_files(graph: Path) -> dict[str, Path]:
    """The file for each of `PARTS` that the graph has."""
    if not graph.is_dir():
        return {"train": graph}
    try:
        paths = sorted(path for path in graph.iterdir() if not path.is_dir())
    except OSError as error:
        raise InputError(
            f"{graph}: cannot list the folder ({error.strerror}). Check its permissions."
        ) from error
    readable = [path for path in paths if plain_name(path).suffix in READERS.keys() | GRAPH_READERS.keys()]

    files = {}
    for part, stems in PARTS.items():
        matches = [path for path in readable if plain_name(path).stem in stems]
        if len(matches) > 1:
            names = " and ".join(path.name for path in matches)
            raise InputError(f"{graph}: {names} could each be the {part} file. Move all but one away.")
        if matches:
            files[part] = matches[0]
    if "train" not in files:
        raise InputError(
            f"{graph}: the folder has no train file, such as train.tsv. Add one, or name one file."
        )
    return files
