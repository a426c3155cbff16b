"""A trained model in memory: all that serving needs."""

from dataclasses import dataclass

from query2box.model.arrays import Arrays, Floats, Ids
from query2box.model.calibration import Calibration
from query2box.model.graph import Graph, build_graph
from query2box.model.links import Links
from query2box.model.manifest import FORMAT_VERSION, Architecture, TrainingRecord, Validation
from query2box.model.scan_index import Codes
from query2box.model.vocabulary import Vocabulary


@dataclass(frozen=True)
class TrainedModel:
    architecture: Architecture
    weights: Arrays  # a `BoxModel`'s state
    links: Links
    calibration: Calibration
    codes: Codes
    entities: Vocabulary
    relations: Vocabulary
    graph: Graph  # every known fact
    valid_facts: Ids  # those of the known facts that are in the valid split; the rest are in train
    training: TrainingRecord
    validation: Validation | None
    id: str = "unsaved"  # the folder gives one, from the model's content
    format_version: int = FORMAT_VERSION

    @property
    def points(self) -> Floats:
        return self.weights["entities"]

    def train_graph(self) -> Graph:
        sizes, facts = (len(self.entities), len(self.relations)), self.graph.facts()
        return build_graph(facts[~build_graph(self.valid_facts, *sizes).holds(facts)], *sizes)
