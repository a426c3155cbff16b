"""What the engine returns, in process and over HTTP alike. Nothing here imports torch."""

from typing import Any

from pydantic import BaseModel, Field

from query2box.model.manifest import Scores, TrainingRecord, Validation


def _unset(value: object) -> bool:
    """Some fields are left out of the JSON unless the request called for them."""
    return value is None


class Name(BaseModel):
    id: str
    label: str = Field(description="The id itself, where no label was given.")


class Fact(BaseModel):
    head: str
    relation: str
    tail: str
    known: bool
    probability: float | None = Field(description="1 if it is known; null where the model is uncalibrated.")
    head_label: str
    relation_label: str
    tail_label: str


class Answer(Name):
    known: bool = Field(description="Whether the known facts alone give this answer.")
    distance: float | None = Field(description="For `box`: to the nearest of the query's boxes.")
    probability: float | None = Field(
        description="That one more batch of facts would confirm it; 1 if it is known. "
        "Null where too few facts were held out to calibrate it."
    )
    score: float | None = Field(
        default=None, exclude_if=_unset, description="For `beam`: what it ranks by, from 0 to 1."
    )
    evidence: list[Fact] | None = Field(
        default=None, exclude_if=_unset, description="With `explain`: the facts that gave it its score."
    )
    branch: int | None = Field(
        default=None,
        exclude_if=_unset,
        description="With `explain`: the position of the nearest box in `boxes`.",
    )


class BranchBox(BaseModel):
    query: dict[str, Any] = Field(description="One DNF branch, as a node.")
    center: list[float]
    offset: list[float]


class QueryResult(BaseModel):
    method: str
    model: str = Field(description="The id of the model that answered.")
    known_total: int = Field(description="How many known answers pass `types` and `among`, listed or not.")
    truncated: bool = Field(description="Whether `top_k` cut a range search or an exact answer set short.")
    approximate: bool = Field(description="Whether part of the index was skipped.")
    took_ms: float
    radius: float | None = Field(
        default=None, exclude_if=_unset, description="The radius that a range search used."
    )
    answers: list[Answer]
    boxes: list[BranchBox] | None = Field(
        default=None, exclude_if=_unset, description="With `explain`: one for each DNF branch."
    )


# A `QueryResult`'s JSON, as a dictionary. To build the classes first would add a sixth to a request's work.
Reply = dict[str, Any]


class Entity(Name):
    types: list[str]


class FactGroup(BaseModel):
    relation: str
    label: str
    inverse: bool = Field(description="Whether the entity is the tail of these facts.")
    count: int = Field(description="Of all such facts; `entities` is one page of them.")
    entities: list[Name]


class EntityDetails(Entity):
    fact_count: int
    facts: list[FactGroup]
    embedding: list[float] | None = Field(
        default=None, exclude_if=_unset, description="With `embedding=true`."
    )


class EntityList(BaseModel):
    entities: list[Entity]


class Relation(Entity):
    facts: int
    accuracy: Scores | None = Field(description="On its held-out facts; null where it had none.")
    baseline: Scores | None = Field(description="Of ranking by popularity, on the same facts.")


class RelationList(BaseModel):
    relations: list[Relation]


class ModelInfo(BaseModel):
    id: str
    format_version: int
    entities: int
    relations: int
    facts: int
    dim: int
    alpha: float
    device: str
    index: str
    recall: float | None = Field(
        description="Of inverted lists: the share of the true top 10 that they found when they were built. "
        "Null where a search reads every entity."
    )
    training: TrainingRecord
    validation: Validation | None = Field(description="Null where too few facts could be held out.")
