"""`query2box train`, from start to finish: read, learn, measure, learn the held-out facts too, and save."""

import hashlib
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from query2box.model.devices import choose_device
from query2box.model.errors import ModelError, TrainingError
from query2box.model.folder import check_destination, load_model, save_model
from query2box.model.graph import Graph, build_graph
from query2box.model.manifest import TrainingRecord
from query2box.model.scan_index import quantise
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary
from query2box.training.checkpoint import Partial, Run
from query2box.training.cores import Cores, all_cores
from query2box.training.curves import curve_files
from query2box.training.dataset import Dataset, Facts, Terms
from query2box.training.learner import Learner, initial_model
from query2box.training.loop import Loop
from query2box.training.options import TrainOptions
from query2box.training.presets import absorbing_schedule, choose_recipe, choose_schedule
from query2box.training.reading.graph import read_graph
from query2box.training.schedule import NEVER
from query2box.training.team import Team, join_team
from query2box.training.terminal import Terminal
from query2box.training.validation import FINAL_COST, Validator
from query2box.training.warm_start import WarmStart

_ABSORBING_SHARE = 0.08  # of the time, for learning the held-out facts once they have been scored
_EXIT_SECONDS = 2.0
_DISK_BYTES_A_SECOND = 1e8


def train(graph: Path, out: Path, options: TrainOptions, started: float | None = None) -> TrainedModel | None:
    """Write a model to `out`, and return it; under `torchrun`, only the leader does.

    `options.minutes` count from `started`, a `time.monotonic()`, or else from now.
    """
    deadline = (started or time.monotonic()) + (60 * options.minutes if options.minutes else NEVER)
    with join_team(choose_device(options.device)) as team, all_cores() as cores:
        terminal = Terminal(quiet=not team.leads)
        if team.leads:
            check_destination(out, options.overwrite)
            Partial(out).check_unused(options.overwrite or options.resume)
        old = load_model(options.start_from) if options.start_from else None
        dataset, report = read_graph(graph, options.reading)
        terminal.say(*report.lines())
        warm = WarmStart(old, dataset) if old else None
        if warm:
            terminal.say(*warm.lines())
        job = _Job(warm.dataset if warm else dataset, warm, out, options, team, cores, terminal)
        return job.finish(deadline)


class _Job:
    def __init__(
        self,
        dataset: Dataset,
        warm: WarmStart | None,
        out: Path,
        options: TrainOptions,
        team: Team,
        cores: Cores,
        terminal: Terminal,
    ) -> None:
        self._dataset, self._out, self._options, self._team, self._terminal = (
            dataset,
            out,
            options,
            team,
            terminal,
        )
        self._sizes = len(dataset.entities.ids), len(dataset.relations.ids)
        self._train_graph = self._graph(dataset.train)
        self._absorbs = len(dataset.valid) > 0 and not dataset.valid_is_given
        self._partial, self._cores = Partial(out), cores

        fingerprint = _fingerprint(dataset)
        self._run, tensors = (
            self._partial.load(fingerprint) if options.resume else (self._plan(fingerprint, warm), {})
        )
        model = initial_model(self._run.recipe, *self._sizes, self._run.seed)
        if warm and not tensors:
            warm.copy_into(model)
        self._learner = Learner(model, self._train_graph, self._run.recipe, self._run.seed, team, cores)
        self._loop = Loop(self._run, self._learner, team, terminal)
        if tensors:
            self._loop.restore(tensors)

    def finish(self, deadline: float) -> TrainedModel | None:
        run = self._run
        self._terminal.say(
            f"Training {run.recipe.architecture.dim} dimensions on {self._team.device.type} "
            f"with preset {run.preset}" + (f", from step {run.steps:,}." if run.steps else ".")
        )
        with self._terminal.catching_interrupts():
            if not run.scored:
                self._learn(deadline)
            if self._absorbs:
                self._terminal.say("Learning the held-out facts too.")
                self._limit(deadline - self._saving_seconds - time.monotonic())
                self._learner.learn_from(self._whole_graph)
                self._run_schedule(None)
            if not self._team.leads:
                return None
            model = self._package()
            id = save_model(model, self._out, self._options.overwrite, extras=curve_files(run.curve))
            self._partial.discard()
        return replace(model, id=id)

    def _plan(self, fingerprint: str, warm: WarmStart | None) -> Run:
        options, graph = self._options, self._train_graph
        update = warm.update if warm else None
        recipe = choose_recipe(options, graph, update)
        schedule = choose_schedule(options, recipe, graph, len(self._dataset.valid) > 0, update)
        return Run(
            fingerprint=fingerprint,
            preset=options.preset,
            seed=options.seed,
            recipe=recipe,
            schedule=schedule,
            inherited_steps=update.steps if update else 0,
        )

    def _learn(self, deadline: float) -> None:
        run, model = self._run, self._learner.model
        if not run.steps:  # this compiles the kernels, which the schedule's clock should not see
            self._loop.step(run.schedule.pace)
        seconds = 60 * self._options.minutes if self._options.minutes else NEVER
        validator = Validator(self._train_graph, self._whole_graph, self._dataset.valid, seconds, self._cores)
        if self._options.minutes:
            reserve = self._saving_seconds + self._scoring_seconds(validator)
            self._limit((deadline - reserve - time.monotonic()) * (1 - _ABSORBING_SHARE * self._absorbs))
        self._run_schedule(validator)

        if self._team.leads:
            weights, run.validation = validator.final(model, self._vocabularies[1].ids)
            run.radius_weights = weights.tolist()
        run.scored, run.earlier_seconds = True, run.schedule.seconds
        run.schedule = absorbing_schedule(run.schedule)

    def _run_schedule(self, validator: Validator | None) -> None:
        if self._loop.finish(validator, self._try_checkpoint):
            return
        if self._team.leads:
            self._checkpoint()
        raise TrainingError(
            f"Interrupted at step {self._run.steps:,}. {self._partial.folder} is a usable model. "
            "To go on, run the same command with --resume."
        )

    def _limit(self, seconds: float) -> None:
        """End the schedule within so many more seconds."""
        if self._options.minutes:
            schedule = self._run.schedule
            schedule.end_seconds = min(schedule.end_seconds, schedule.seconds + max(seconds, 0.1))

    def _scoring_seconds(self, validator: Validator) -> float:
        """Found by a rehearsal, which also compiles what scoring needs."""
        validator.check(self._learner.model)
        started = time.monotonic()
        validator.check(self._learner.model)
        return FINAL_COST * (time.monotonic() - started)

    @cached_property
    def _saving_seconds(self) -> float:
        if not self._options.minutes:
            return 0
        self._package()
        started = time.monotonic()
        size = self._package().points.nbytes + 24 * self._whole_graph.fact_count
        return 1.5 * (time.monotonic() - started) + size / _DISK_BYTES_A_SECOND + _EXIT_SECONDS

    def _checkpoint(self) -> None:
        self._partial.save(self._package(), self._run, self._loop.tensors())

    def _try_checkpoint(self) -> None:
        try:
            self._checkpoint()
        except ModelError as error:
            self._terminal.say(f"No checkpoint this time; training goes on. {error}")

    def _package(self) -> TrainedModel:
        run = self._run
        weights = {name: tensor.cpu().numpy() for name, tensor in self._learner.model.state_dict().items()}
        return TrainedModel(
            architecture=run.recipe.architecture,
            weights=weights,
            radius_weights=np.array(run.radius_weights, np.float32),
            codes=quantise(weights["entities"]),
            entities=self._vocabularies[0],
            relations=self._vocabularies[1],
            graph=self._whole_graph,
            valid_facts=self._dataset.valid,
            training=TrainingRecord(
                preset=run.preset,
                seed=run.seed,
                steps=run.inherited_steps + run.steps,
                queries=run.steps * run.recipe.sampling.batch_size,
                learned_valid=self._absorbs and run.scored,
            ),
            validation=run.validation,
        )

    def _graph(self, facts: Facts) -> Graph:
        return build_graph(facts, *self._sizes)

    @cached_property
    def _whole_graph(self) -> Graph:
        return self._graph(np.concatenate([self._dataset.train, self._dataset.valid]))

    @cached_property
    def _vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        return _vocabulary("entity", self._dataset.entities), _vocabulary("relation", self._dataset.relations)


def _vocabulary(kind: str, terms: Terms) -> Vocabulary:
    return Vocabulary.build(kind, terms.ids.to_pylist(), terms.labels.to_pylist(), terms.types.to_pylist())


def _fingerprint(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for facts in (dataset.train, dataset.valid):
        digest.update(np.ascontiguousarray(facts).data)
        digest.update(b"|")
    return digest.hexdigest()
