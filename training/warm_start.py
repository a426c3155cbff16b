"""`train --from`: carrying an old model's knowledge over to a new graph, by name."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from query2box.model.arrays import Flags, Ids
from query2box.model.boxes import BoxModel
from query2box.model.graph import Graph, both_ways
from query2box.model.manifest import Validation
from query2box.model.operators import box_model
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary
from query2box.training.dataset import Dataset, Terms
from query2box.training.link_objective import LinkModel
from query2box.training.matching import as_arrow, positions_among
from query2box.training.presets import Update
from query2box.training.splitting import split

_FACTS_AT_ONCE = 20_000
_HARDLY_CHANGED = 0.95  # of the facts are the same


class WarmStart:
    def __init__(self, old: TrainedModel, dataset: Dataset) -> None:
        self.old = old
        self._entities = positions_among(old.entities.ids, dataset.entities.ids)  # where each was, or -1
        self._relations = positions_among(old.relations.ids, dataset.relations.ids)
        facts = np.concatenate([dataset.train, dataset.valid])
        self._fact_count, self._kept_facts = len(facts), int(self._held_by(old.graph, facts).sum())
        self.removed_facts = old.training.removed_facts + old.graph.fact_count - self._kept_facts

        learned = self._held_by(old.graph if old.training.learned_valid else old.train_graph(), facts)
        self.update = Update(
            old.architecture,
            old.links.points.shape[1],
            old.training.steps,
            new_share=1 - float(learned.mean()),
        )
        if dataset.valid_is_given:
            hidden = ~learned & (np.arange(len(facts)) >= len(dataset.train))
            train, valid = facts[~hidden], facts[hidden]
        else:
            train, valid = split(facts, learned)
        self._moved = len(dataset.valid) - len(valid) if dataset.valid_is_given else 0
        self.dataset = with_names_of(old, replace(dataset, train=train, valid=valid))
        self._keeps_names = self.dataset.entities != dataset.entities

    def lines(self) -> list[str]:
        old = self.old
        counts = (
            ("facts", self._kept_facts, self._fact_count, old.graph.fact_count),
            ("entities", int((self._entities >= 0).sum()), len(self._entities), len(old.entities)),
            ("relations", int((self._relations >= 0).sum()), len(self._relations), len(old.relations)),
        )
        lines = [f"Starting from model {old.id}:"]
        lines += [
            f"  {what}: {kept:,} kept, {now - kept:,} new, {then - kept:,} removed"
            for what, kept, now, then in counts
        ]
        if self._keeps_names:
            lines.append("  labels and types: where none are given, that model's are kept")
        if self._moved:
            lines.append(
                f"  {self._moved:,} valid facts count as train facts, as that model learned from them"
            )
        return [*lines, f"  {len(self.dataset.valid):,} facts are held out, none that it learned from"]

    def standing_figures(self) -> Validation | None:
        """The old model's, where the graph has hardly changed, and too little is new to measure on."""
        old = self.old
        kept_share = self._kept_facts / max(self._fact_count, old.graph.fact_count)
        if not old.validation or kept_share < _HARDLY_CHANGED or len(self.dataset.valid):
            return None
        return old.validation.model_copy(update={"measured_on": old.validation.measured_on or old.id})

    @torch.no_grad()
    def copy_into(self, links: LinkModel, model: BoxModel) -> None:
        state = box_model(self.old).state_dict()
        directed = np.stack([2 * self._relations, 2 * self._relations + 1], 1).ravel()
        old_links = {"entities": self.old.links.points, "relations": self.old.links.relations}
        for name, sources in (("entities", self._entities), ("relations", directed)):
            kept = np.flatnonzero(sources >= 0)
            getattr(links, name)[kept] = torch.from_numpy(old_links[name][sources[kept]])
            getattr(model, name)[kept] = state.pop(name)[sources[kept]]
        model.load_state_dict(state, strict=False)
        self._place_new_entities(model)

    def _place_new_entities(self, model: BoxModel) -> None:
        """Each starts at the mean of the boxes that its old neighbours put it in."""
        is_old, train = self._entities >= 0, self.dataset.train
        new = np.flatnonzero(~is_old)
        edges = both_ways(
            train[(is_old[train[:, 0]] != is_old[train[:, 2]]) & (self._relations[train[:, 1]] >= 0)]
        )
        edges = edges[is_old[edges[:, 0]]]
        sums, counts = torch.zeros(len(new), model.architecture.dim), torch.zeros(len(new))
        for some in np.array_split(edges, 1 + len(edges) // _FACTS_AT_ONCE):
            sources, relations, targets = some.T
            box = model.project(model.anchor(model.entities[sources]), model.relations[relations].unbind(1))
            slots = torch.from_numpy(new.searchsorted(targets))
            sums.index_add_(0, slots, box.center)
            counts.index_add_(0, slots, torch.ones(len(some)))
        placed = counts > 0
        model.entities[torch.from_numpy(new)[placed]] = sums[placed] / counts[placed, None]

    def _held_by(self, graph: Graph, facts: Ids) -> Flags:
        heads, relations, tails = facts.T
        renamed = np.column_stack([self._entities[heads], self._relations[relations], self._entities[tails]])
        held: Flags = renamed.min(1) >= 0
        held[held] = graph.holds(renamed[held])
        return held


def with_names_of(old: TrainedModel, dataset: Dataset) -> Dataset:
    """A graph that comes with no labels at all, or no types, keeps the model's."""
    entities, relations = _named(dataset.entities, old.entities), _named(dataset.relations, old.relations)
    return replace(dataset, entities=entities, relations=relations)


def _named(terms: Terms, old: Vocabulary) -> Terms:
    positions = positions_among(old.ids, terms.ids)
    places = pa.array(positions, mask=positions < 0)
    if not pc.any(pc.not_equal(terms.labels, "")).as_py():
        terms = replace(terms, labels=as_arrow(old.labels).take(places).fill_null(""))
    if not len(terms.types.flatten()):
        types = pa.LargeListArray.from_arrays(
            old.types.starts, as_arrow(old.type_names).take(old.types.members)
        )
        terms = replace(terms, types=types.take(places).fill_null([]))
    return terms
