"""`query2box train`, from start to finish: read, learn, measure, learn the held-out facts too, and save."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from query2box.model.boxes import BoxModel
from query2box.model.errors import InterruptedTrainingError, ModelError, TrainingError
from query2box.model.folder import check_destination, load_model, save_model
from query2box.model.operators import empty_model
from query2box.model.trained import TrainedModel
from query2box.training.checkpoint import Partial, Run
from query2box.training.cores import all_cores
from query2box.training.curves import curve_files
from query2box.training.dataset import Dataset
from query2box.training.distances import distance_device
from query2box.training.learner import Learner, initial_model
from query2box.training.loop import Loop
from query2box.training.options import TrainOptions
from query2box.training.packaging import Packager
from query2box.training.presets import absorbing_schedule, choose_recipe, choose_schedule
from query2box.training.reading.graph import read_graph
from query2box.training.schedule import NEVER
from query2box.training.team import join_team
from query2box.training.terminal import Terminal
from query2box.training.validation import FINAL_COST, Validator
from query2box.training.warm_start import WarmStart

_ABSORBING_SHARE = 0.08  # of the time, for learning the held-out facts once they have been scored
_EXIT_SECONDS = 3.0
_DISK_BYTES_A_SECOND = 1e8


def train(graph: Path, out: Path, options: TrainOptions, started: float | None = None) -> TrainedModel | None:
    """Write a model to `out`, and return it; under `torchrun`, only the leader does.

    `options.minutes` count from `started`, a `time.monotonic()`, or else from now.
    """
    deadline = (started or time.monotonic()) + 60 * options.minutes if options.minutes else None
    with join_team(distance_device(options.device)) as team, all_cores() as cores:
        terminal, partial = Terminal(quiet=not team.leads), Partial(out)
        if team.leads:
            check_destination(out, options.overwrite)
            partial.check_unused(options.overwrite or options.resume)
        given = graph, options, terminal
        data, run, boxes, tensors = _resumed(*given, partial) if options.resume else _begun(*given)
        if team.from_leader(mark := [run.steps, run.fingerprint]) != mark:
            raise TrainingError("The processes have different copies of GRAPH, or of MODEL.partial.")
        loop = Loop(run, Learner(boxes, data.train_graph, run.recipe, run.seed, team, cores), team, terminal)
        if options.resume:
            loop.restore(tensors)
        where = f"on {team.device.type}, from step {run.steps:,}"
        terminal.say(f"Training {boxes.architecture.dim} dimensions with preset {run.preset}, {where}.")

        stages = _Stages(data, loop, partial, deadline)
        with terminal.catching_interrupts():
            if not run.scored:
                stages.learn(Validator(data, run.allowed_seconds, cores))
            if data.learns_valid:
                stages.absorb()
            if not team.leads:
                return None
            model = data.package(boxes, run)
            id = save_model(model, out, options.overwrite, extras=curve_files(run.curve))
            partial.discard()
        return replace(model, id=id)


class _Start(NamedTuple):
    data: Packager
    run: Run
    boxes: BoxModel
    tensors: dict[str, Tensor]  # of a checkpoint


def _read(graph: Path, options: TrainOptions, terminal: Terminal) -> Dataset:
    dataset, report = read_graph(graph, options.reading)
    terminal.say(*report.lines())
    return dataset


def _begun(graph: Path, options: TrainOptions, terminal: Terminal) -> _Start:
    old = load_model(options.start_from) if options.start_from else None
    dataset = _read(graph, options, terminal)
    warm = WarmStart(old, dataset) if old else None
    data, update = (Packager(warm.dataset), warm.update) if warm else (Packager(dataset), None)
    recipe = choose_recipe(options, data.train_graph, update)
    run = Run(
        fingerprint=dataset.fingerprint(),
        preset=options.preset,
        seed=options.seed,
        allowed_seconds=60 * options.minutes if options.minutes else NEVER,
        recipe=recipe,
        schedule=choose_schedule(options, recipe, data.train_graph, len(data.valid) > 0, update),
        inherited_steps=update.steps if update else 0,
    )
    boxes = initial_model(recipe, *data.sizes, run.seed)
    if warm:
        terminal.say(*warm.lines())
        warm.copy_into(boxes)
    return _Start(data, run, boxes, {})


def _resumed(graph: Path, options: TrainOptions, terminal: Terminal, partial: Partial) -> _Start:
    """The split is the checkpoint's, as the `--from` model that it depended on may be gone."""
    dataset = _read(graph, options, terminal)
    run, tensors = partial.load(dataset.fingerprint())
    data = Packager(dataset.holding_out(tensors["valid"].numpy().copy()))
    return _Start(data, run, empty_model(run.recipe.architecture, *data.sizes), tensors)


@dataclass
class _Stages:
    """The two stages of learning, each fitted into the time that is left."""

    data: Packager
    loop: Loop
    partial: Partial
    deadline: float | None

    def learn(self, validator: Validator) -> None:
        run, boxes = self.loop.run, self.loop.learner.model
        if not run.steps:  # this compiles the kernels, which the schedule's clock should not see
            self.loop.step(run.schedule.pace)
        if self.deadline:
            scoring = FINAL_COST * _rehearsed(lambda: validator.check(boxes))
            share = 1 - _ABSORBING_SHARE if self.data.learns_valid else 1
            run.schedule.end_within(
                share * (self.deadline - scoring - self._saving_seconds - time.monotonic())
            )
        self._finish_schedule(validator)
        if self.loop.team.leads:
            weights, run.validation = validator.final(boxes)
            run.radius_weights = weights.tolist()
        run.scored, run.earlier_seconds = True, run.schedule.seconds
        run.schedule = absorbing_schedule(run.schedule)

    def absorb(self) -> None:
        self.loop.terminal.say("Learning the held-out facts too.")
        self.loop.learner.learn_from(self.data.whole_graph)
        if self.deadline:
            self.loop.run.schedule.end_within(self.deadline - self._saving_seconds - time.monotonic())
        self._finish_schedule(None)

    def _finish_schedule(self, validator: Validator | None) -> None:
        if self.loop.finish(validator, self._try_checkpoint):
            return
        if self.loop.team.leads:
            self._checkpoint()
        raise InterruptedTrainingError(
            f"Interrupted at step {self.loop.run.steps:,}. {self.partial.folder} is a usable model. "
            "To go on, run the same command with --resume."
        )

    @cached_property
    def _saving_seconds(self) -> float:
        size = self.loop.learner.model.entities.nbytes + 24 * self.data.train_graph.fact_count
        return 1.5 * _rehearsed(self._package) + size / _DISK_BYTES_A_SECOND + _EXIT_SECONDS

    def _package(self) -> TrainedModel:
        return self.data.package(self.loop.learner.model, self.loop.run)

    def _checkpoint(self) -> None:
        self.partial.save(
            self._package(), self.loop.run, self.loop.tensors() | {"valid": torch.tensor(self.data.valid)}
        )

    def _try_checkpoint(self) -> None:
        try:
            self._checkpoint()
        except ModelError as error:
            self.loop.terminal.say(f"No checkpoint this time; training goes on. {error}")


def _rehearsed(work: Callable[[], object]) -> float:
    """How long it takes the second time, once its kernels are compiled and its inputs are built."""
    work()
    started = time.monotonic()
    work()
    return time.monotonic() - started
