"""The folder that `discover` writes: facts and labels that `train` reads back exactly, and the report."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from query2box.model.errors import SettingError
from query2box.training.discovery.relations import Relation
from query2box.training.discovery.report import report

FACTS, LABELS, REPORT = "facts.tsv", "labels.tsv", "report.txt"
_FORMULA_STARTS = tuple("=+-@")


def check_folder(folder: Path, overwrite: bool) -> None:
    """Before the work, so that none is wasted. It leaves nothing behind."""
    with _writing_to(folder):
        present = [name for name in (FACTS, LABELS, REPORT) if (folder / name).exists()]
        if present and not overwrite:
            raise SettingError(
                f"{folder} already holds {', '.join(present)}, perhaps with your edits. "
                "Name another --out, or add --overwrite."
            )
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        TemporaryDirectory(dir=nearest).cleanup()


def write_folder(folder: Path, relations: list[Relation], labels: dict[str, str], overwrite: bool) -> None:
    facts = [
        (
            fact.example.head.id,
            relation.id,
            fact.example.tail.id,
            f"{fact.confidence:.3f}",
            str(fact.sentences),
        )
        for relation in relations
        for fact in relation.facts
    ]
    entities = sorted({entity for head, _, tail, *_ in facts for entity in (head, tail)})
    named = [(relation.id, relation.label) for relation in relations]
    named += [(entity, labels[entity]) for entity in entities]
    files = {
        FACTS: _table([("head", "relation", "tail", "confidence", "sentences"), *facts]),
        LABELS: _table([("id", "label"), *named]),
        REPORT: report(relations, labels),
    }
    check_folder(folder, overwrite)  # again: files may have come during the work
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as aside:  # a full disk then spoils none of the old files
            for name, text in files.items():
                Path(aside, name).write_bytes(text.encode())
            for name in files:
                Path(aside, name).replace(folder / name)


def _table(rows: Iterable[Sequence[str]]) -> str:
    """A space keeps a spreadsheet from running a cell as a formula, and `train` trims it."""
    text = io.StringIO()
    cells = ([" " * cell.startswith(_FORMULA_STARTS) + cell for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue()


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingError(f"Cannot write to {folder} ({error.strerror}). Name another --out.") from error
