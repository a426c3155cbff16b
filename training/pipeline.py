"""`query2box train`, from start to finish: read, learn, measure, learn the held-out facts too, and save."""

import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from query2box.model.boxes import BoxModel
from query2box.model.errors import TrainingError
from query2box.model.folder import check_destination, load_model, save_model
from query2box.model.graph import build_graph
from query2box.model.operators import empty_model
from query2box.model.trained import TrainedModel
from query2box.training.checkpoint import Partial, Run
from query2box.training.cores import all_cores
from query2box.training.curves import curve_files
from query2box.training.dataset import Dataset, Facts
from query2box.training.distances import distance_device
from query2box.training.learner import BoxLearner, LinkLearner, initial_model
from query2box.training.link_objective import LinkModel
from query2box.training.list_building import with_lists
from query2box.training.loop import Course
from query2box.training.options import TrainOptions
from query2box.training.packaging import Fitted, Packager
from query2box.training.presets import (
    LINK_SHARE,
    choose_link_recipe,
    choose_recipe,
    choose_schedule,
    link_schedule,
    planned_seconds,
)
from query2box.training.reading.graph import read_graph
from query2box.training.stages import Stages
from query2box.training.team import join_team
from query2box.training.terminal import Terminal
from query2box.training.warm_start import WarmStart, with_names_of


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
        data, run, links, boxes, fitted, tensors = (
            _resumed(*given, partial) if options.resume else _begun(*given)
        )
        if options.resume and options.minutes:
            run.planned_seconds = min(run.planned_seconds, 60 * options.minutes)
        if team.from_leader(mark := [run.boxes.steps, run.links.steps, run.fingerprint]) != mark:
            raise TrainingError("The processes have different copies of GRAPH, or of MODEL.partial.")
        learners = (
            LinkLearner(links, data.train_graph, run.link_recipe, run.seed, team, cores),
            BoxLearner(boxes, data.train_graph, run.recipe, run.seed, team, cores),
        )
        stages = Stages(data, run, learners, fitted, partial, deadline, team, terminal, cores)
        if options.resume:
            stages.restore(tensors)
        where = f"on {team.device.type}, from step {run.boxes.steps:,}"
        terminal.say(
            f"Training boxes in {boxes.architecture.dim} dimensions with preset {run.preset}, {where}."
        )

        with terminal.catching_interrupts():
            stages.finish()
            if not team.leads:
                return None
            model = with_lists(stages.package())
            id = save_model(model, out, options.overwrite, extras=curve_files(run.boxes.curve))
            partial.discard()
        return replace(model, id=id)


class _Start(NamedTuple):
    data: Packager
    run: Run
    links: LinkModel
    boxes: BoxModel
    fitted: Fitted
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
    schedule = choose_schedule(options, recipe, data.train_graph, data.can_validate, update)
    fitted, calibrated_on = Fitted(), len(data.valid) if data.can_validate else 0
    if old and old.training.calibrated_on > 2 * calibrated_on:  # an update can hold out only new facts
        fitted = Fitted(link_weights=old.links.weights, calibration=old.calibration)
        calibrated_on = old.training.calibrated_on
    run = Run(
        fingerprint=dataset.fingerprint(),
        preset=options.preset,
        seed=options.seed,
        planned_seconds=planned_seconds(options, schedule),
        recipe=recipe,
        link_recipe=choose_link_recipe(options, data.train_graph, update),
        boxes=Course(schedule=schedule),
        links=Course(schedule=link_schedule(options, data.train_graph, schedule)),
        inherited_steps=update.steps if update else 0,
        removed_facts=warm.removed_facts if warm else 0,
        calibrated_on=calibrated_on,
        validation=warm.standing_figures() if warm else None,
    )
    if options.minutes:  # `Stages` cuts these further, but a run that is resumed may be given no time
        run.links.schedule.end_within(60 * options.minutes * LINK_SHARE)
        schedule.end_within(60 * options.minutes * (1 - LINK_SHARE / 2))
    links = LinkModel(run.link_recipe.dim, *data.sizes, run.seed)
    boxes = initial_model(recipe, *data.sizes, run.seed)
    if warm:
        terminal.say(*warm.lines())
        warm.copy_into(links, boxes)
    return _Start(data, run, links, boxes, fitted, {})


def _resumed(graph: Path, options: TrainOptions, terminal: Terminal, partial: Partial) -> _Start:
    """The split and the names are the checkpoint's, as the `--from` model that gave them may be gone."""
    dataset = _read(graph, options, terminal)
    run, tensors = partial.load(dataset.fingerprint())
    if run.inherited_steps:
        dataset = with_names_of(load_model(partial.folder), dataset)
    data = Packager(_holding_out(dataset, tensors["valid"].numpy().copy()))
    links = LinkModel(run.link_recipe.dim, *data.sizes, run.seed)
    return _Start(data, run, links, empty_model(run.recipe.architecture, *data.sizes), Fitted(), tensors)


def _holding_out(dataset: Dataset, valid: Facts) -> Dataset:
    facts = np.concatenate([dataset.train, dataset.valid])
    held = build_graph(valid, len(dataset.entities.ids), len(dataset.relations.ids)).holds(facts)
    return replace(dataset, train=facts[~held], valid=valid)
