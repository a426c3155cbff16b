"""The readers' results as plain Python values."""

from pathlib import Path

import pytest

from query2box.model.errors import InputError
from query2box.training.dataset import Terms
from query2box.training.reading.graph import read_facts, read_graph
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.report import Report


def facts_of(path: Path, **options) -> list[tuple[str, ...]]:
    return [tuple(fact.values()) for fact in read_facts(path, ReadOptions(**options)).to_pylist()]


def report_of(path: Path, **options) -> Report:
    return read_graph(path, ReadOptions(**options))[1]


def dropped_from(report: Report, part: str = "train") -> dict[str, int]:
    return {dropped.reason: dropped.rows for dropped in report.sources[part].dropped}


def refusal_of(path: Path, **options) -> str:
    with pytest.raises(InputError) as refusal:
        read_graph(path, ReadOptions(**options))
    return str(refusal.value)


def labels_of(terms: Terms) -> dict[str, str]:
    return {
        id: label for id, label in zip(terms.ids.to_pylist(), terms.labels.to_pylist(), strict=True) if label
    }


def types_of(terms: Terms) -> dict[str, list[str]]:
    return {
        id: types for id, types in zip(terms.ids.to_pylist(), terms.types.to_pylist(), strict=True) if types
    }
