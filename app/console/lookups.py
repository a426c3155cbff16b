"""What the console shows beyond the public API."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from query2box.model.engine import Engine
from query2box.model.errors import ModelError, QueryError
from query2box.model.folder import read_manifest
from query2box.model.request import Names, QueryRequest
from query2box.model.resolve import resolve
from query2box.model.suggestions import Hop, gaps, hops_from, peers_of, some_targets
from query2box.model.vocabulary import Vocabulary

_SAMPLE = 3
_MOST_MEMBERS = 20_000  # past this, suggestions come from an even sample of the known answers
_IDS = TypeAdapter(tuple[Names, Names])
_CURVE = TypeAdapter(list[dict[str, float | None]])


def next_steps(engine: Engine, request: QueryRequest) -> dict[str, Any]:
    """The relations that lead on from a query's known answers, and those that such entities usually have."""
    graph, entities, relations = engine.model.graph, engine.model.entities, engine.model.relations
    query = resolve(request, entities, relations, engine.limits)
    members = graph.answers(query)
    stride = len(members) // _MOST_MEMBERS + 1
    known = hops_from(graph, members[::stride])

    def named(hop: Hop) -> dict[str, Any]:
        relation, inverse = divmod(hop.relation, 2)
        return {"id": relations.ids[relation], "label": relations.label(relation), "inverse": bool(inverse)}

    def sample(positions: list[int]) -> list[dict[str, str]]:
        return [{"id": entities.ids[entity], "label": entities.label(entity)} for entity in positions]

    return {
        "known_total": len(members),
        "sample": sample(members[:_SAMPLE].tolist()),
        "estimated": stride > 1,
        "known": [
            {**named(hop), "facts": stride * hop.facts, "sample": sample(some_targets(graph, hop, _SAMPLE))}
            for hop in known
        ],
        "missing": [
            {**named(hop), "share": share} for hop, share in gaps(graph, peers_of(graph, query), known)
        ],
    }


def labels(engine: Engine, ids: object) -> list[list[str]]:
    """From `[entity ids, relation ids]`, their labels in the same form. An unknown id is its own label."""
    try:
        entities, relations = _IDS.validate_python(ids)
    except ValidationError:
        raise QueryError("invalid_value", "Send two lists of ids: [ENTITIES, RELATIONS].") from None
    return [_labels(engine.model.entities, entities), _labels(engine.model.relations, relations)]


def training_curve(engine: Engine, folder: Path) -> list[dict[str, float | None]]:
    """Empty if the file is gone or damaged, or if the folder now holds a model that is not being served."""
    try:
        curve = _CURVE.validate_json((folder / "curves.json").read_bytes())
        return curve if read_manifest(folder).id == engine.model.id else []
    except (OSError, ValidationError, ModelError):
        return []


def _labels(vocabulary: Vocabulary, ids: list[str]) -> list[str]:
    return [id if (place := vocabulary.ids.find(id)) is None else vocabulary.label(place) for id in ids]
