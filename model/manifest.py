"""`model.json`: what a model is, how it was made, and how good it is. Nothing here imports torch."""

from typing import Literal

from pydantic import BaseModel, Field

FORMAT_VERSION = 1


class Architecture(BaseModel, frozen=True):
    dim: int = Field(ge=1)
    alpha: float = Field(ge=0, le=1)  # the weight of distance inside a box
    width: int = Field(ge=1)  # of the intersection networks; the paper's is 2 * dim
    operators: Literal["paper", "tuned"]


class Scores(BaseModel, frozen=True):
    """Filtered ranks of hard answers, from 0 to 1."""

    mrr: float
    hits1: float
    hits3: float
    hits10: float
    queries: int


class ScoreTable(BaseModel, frozen=True):
    shapes: dict[str, Scores]
    mean: Scores  # over shapes, unweighted; those with `not` count only where there are no others
    negation_mean: Scores | None = None  # over the shapes with `not`
    relations: dict[str, Scores]  # of the one-hop queries


class CalibrationScores(BaseModel, frozen=True):
    """Of `probability`, among each query's top 10 predicted answers."""

    error: float  # the expected calibration error, over ten bins of equal size
    brier: float
    constant_brier: float  # of the best constant
    queries: int


class SetScores(BaseModel, frozen=True):
    """Of a range search, against all true answers: known and hard."""

    precision: float
    recall: float
    f1: float


class SetTable(BaseModel, frozen=True):
    shapes: dict[str, SetScores]
    mean: SetScores


class Evaluation(ScoreTable, frozen=True):
    method: Literal["box", "beam"]
    missing: dict[str, Scores]  # by how many facts an answer is missing: "1", "2" or "3+"
    calibration: CalibrationScores | None
    baseline: ScoreTable  # ranking by popularity, on the same queries
    auto_radius: SetTable | None


class Validation(Evaluation, frozen=True):
    """The figures that training saves: those of `box`, and those of `beam` on a smaller sample."""

    beam: Evaluation | None
    measured_on: str | None = None  # an earlier model, where an update had too few new facts to hold out


class TrainingRecord(BaseModel, frozen=True):
    preset: str
    seed: int
    steps: int
    queries: int
    calibrated_on: int  # held-out facts, perhaps those of a model that this one started from; or 0
    learned_valid: bool  # whether the valid facts were learned from too, once they had been scored
    removed_facts: int = 0  # that the graph has lost since the models that this one started from


class Manifest(BaseModel, frozen=True):
    format: Literal["query2box"] = "query2box"
    format_version: int = FORMAT_VERSION
    id: str
    architecture: Architecture
    training: TrainingRecord
    validation: Validation | None
    files: dict[str, str]  # each file's name and SHA-256
