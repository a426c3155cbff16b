"""The stages of a run, each fitted into the time that is left."""

import time
from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from query2box.model.errors import InterruptedTrainingError, ModelError
from query2box.model.graph import build_graph
from query2box.model.links import LinkScorer
from query2box.model.records import arrays_of, rebuilt
from query2box.model.trained import TrainedModel
from query2box.training.checkpoint import Partial, Run
from query2box.training.clustering import clusters_if_large
from query2box.training.cores import Cores
from query2box.training.guesses import guess_facts
from query2box.training.learner import BoxLearner, LinkLearner
from query2box.training.link_fitting import fit_link_weights
from query2box.training.list_building import list_building_seconds
from query2box.training.loop import Check, Loop
from query2box.training.methods import BeamMethod, BoxMethod
from query2box.training.packaging import Fitted, Packager
from query2box.training.presets import LINK_SHARE, absorbing_schedule
from query2box.training.schedule import Schedule
from query2box.training.team import Team
from query2box.training.terminal import Terminal
from query2box.training.validation import Validator

_OPENING_SHARE, _OPENING_STEPS = 0.1, 1000
_ABSORBING_SHARE = 0.08  # of the time, for learning the held-out facts once they have been scored
_CHECKPOINT_SECONDS = 60
_CHECKPOINT_SHARE = 0.02  # of the time, at most
_EXIT_SECONDS = 3.0
_DISK_BYTES_A_SECOND = 1e8
# Pairs of entities that the link scorer may score, for each second of the run: a few percent of it in all.
_PAIRS_TO_FIT, _PAIRS_TO_GUESS = 2e5, 1.5e6


class Stages:
    def __init__(
        self,
        data: Packager,
        run: Run,
        learners: tuple[LinkLearner, BoxLearner],
        fitted: Fitted,
        partial: Partial,
        deadline: float | None,
        team: Team,
        terminal: Terminal,
        cores: Cores,
    ) -> None:
        self._data, self._run, self._partial, self._deadline = data, run, partial, deadline
        self._team, self._terminal, self._cores = team, terminal, cores
        self._links, self._boxes = learners
        self._link_loop = Loop(run.links, self._links, team, terminal)
        self._box_loop = Loop(run.boxes, self._boxes, team, terminal)
        self._fitted, self._checkpointed, self._checkpoint_took = fitted, time.monotonic(), 0.0
        self._fits = run.calibrated_on == len(data.valid) > 0

    def finish(self) -> None:
        if self._run.stage == "opening":
            self._open()
        if self._run.stage == "links":
            self._learn_links()
        if self._run.stage == "boxes":
            self._learn_boxes()
        if self._data.learns_valid:
            self._absorb()

    def package(self) -> TrainedModel:
        return self._data.package(self._links.model, self._boxes.model, self._fitted, self._run)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self._learner_tensors().items():
            tensor.copy_(tensors[name])
        self._box_loop.best = {name: tensor.clone() for name, tensor in _under("best.", tensors).items()}
        arrays = {name: tensor.numpy().copy() for name, tensor in _under("fitted.", tensors).items()}
        self._fitted = rebuilt(Fitted, arrays)
        self._boxes.guesses = self._fitted.guesses

    def _open(self) -> None:
        """The boxes' first steps need no teacher, and make a run that is cut short usable."""
        schedule = self._run.boxes.schedule
        self._box_loop.warm_up()
        if self._deadline:
            schedule.end_within(self._deadline - time.monotonic())
        self._complete(
            self._box_loop,
            pause=lambda: schedule.progress >= _OPENING_SHARE or schedule.step >= _OPENING_STEPS,
        )
        self._run.stage = "links"

    def _learn_links(self) -> None:
        data, run = self._data, self._run
        self._terminal.say(f"Training the link scorer, in {run.link_recipe.dim} dimensions.")
        self._link_loop.warm_up()
        if self._deadline:
            run.links.schedule.end_within(LINK_SHARE * (self._deadline - time.monotonic()))
        self._complete(self._link_loop)
        self._fitted.clusters = clusters_if_large(self._links.model.entities.cpu().numpy())
        if self._fits:
            count = 100 + min(6000, min(20, _PAIRS_TO_FIT / data.sizes[0]) * run.planned_seconds)
            held_out = build_graph(data.valid, *data.sizes)
            self._fitted.link_weights = fit_link_weights(
                self._scorer(), held_out, int(count), data.learns_valid, self._cores
            )
        if run.recipe.is_taught and run.calibrated_on:
            budget = _PAIRS_TO_GUESS * run.planned_seconds
            self._fitted.guesses = guess_facts(self._scorer(), run.calibrated_on, budget, self._cores)
            self._boxes.guesses = self._fitted.guesses
        run.stage = "boxes"

    def _learn_boxes(self) -> None:
        run, data = self._run, self._data
        self._terminal.say("Going on with the boxes.")
        validator, scorer = Validator(data, run.planned_seconds, self._cores), self._scorer()
        boxes, beam = BoxMethod(self._boxes.model), BeamMethod(scorer)
        if self._deadline:
            spare = validator.final_seconds(boxes, beam) + self._saving_seconds
            share = 1 - _ABSORBING_SHARE if data.learns_valid else 1
            run.boxes.schedule.end_within(share * (self._deadline - spare - time.monotonic()))
        self._complete(self._box_loop, lambda: validator.check(boxes))
        if self._team.leads:
            if self._fits:
                self._fitted.calibration = validator.calibrate(boxes, beam, scorer.links.exposure)
            figures = validator.score(boxes, beam, self._fitted.calibration, scorer.links.exposure)
            run.validation = figures or run.validation
        run.stage = "scored"
        for course in (run.links, run.boxes):
            course.go_on_with(absorbing_schedule(course.schedule))

    def _absorb(self) -> None:
        self._terminal.say("Learning the held-out facts too.")
        for learner, loop, share in (
            (self._links, self._link_loop, LINK_SHARE),
            (self._boxes, self._box_loop, 1),
        ):
            learner.learn_from(self._data.whole_graph)
            if self._deadline:
                loop.course.schedule.end_within(
                    share * (self._deadline - self._saving_seconds - time.monotonic())
                )
            self._complete(loop)

    def _scorer(self) -> LinkScorer:
        data = self._data
        return LinkScorer(data.links(self._links.model, self._fitted), data.train_graph)

    def _complete(
        self, loop: Loop, check: Check = lambda: None, pause: Callable[[], bool] = lambda: False
    ) -> None:
        if loop.finish(check, lambda: self._checkpoint_if_due(loop.course.schedule), pause):
            return
        if self._team.leads:
            self._checkpoint()
        raise InterruptedTrainingError(
            f"Interrupted at step {loop.course.steps:,}. {self._partial.folder} is a usable model. "
            "To go on, run the same command with --resume."
        )

    @cached_property
    def _saving_seconds(self) -> float:
        points = self._boxes.model.entities
        size = points.nbytes + self._links.model.entities.nbytes + 24 * self._data.train_graph.fact_count
        if self._data.learns_valid:
            self._data.links(self._links.model, self._fitted, with_valid=True)  # mines the last rules now
        self.package()  # compiles the kernels, and builds what is kept
        started = time.monotonic()
        self.package()
        packaging = 1.5 * (time.monotonic() - started)
        return packaging + list_building_seconds(*points.shape) + size / _DISK_BYTES_A_SECOND + _EXIT_SECONDS

    def _learner_tensors(self) -> dict[str, Tensor]:
        parts = {"links": self._links.tensors(), "boxes": self._boxes.tensors()}
        return {f"{part}.{name}": tensor for part in parts for name, tensor in parts[part].items()}

    def _checkpoint(self) -> None:
        tensors = self._learner_tensors() | {"valid": torch.tensor(self._data.valid)}
        tensors |= {f"best.{name}": tensor for name, tensor in self._box_loop.best.items()}
        tensors |= {name: torch.tensor(array) for name, array in arrays_of(self._fitted, "fitted.").items()}
        self._partial.save(self.package(), self._run, tensors)

    def _checkpoint_if_due(self, schedule: Schedule) -> None:
        """Not so near a schedule's end that it would run past it."""
        started, wait = time.monotonic(), max(_CHECKPOINT_SECONDS, self._checkpoint_took / _CHECKPOINT_SHARE)
        is_late = schedule.end_seconds - schedule.seconds < 2 * self._checkpoint_took + _EXIT_SECONDS
        if not self._team.leads or started < self._checkpointed + wait or is_late:
            return
        try:
            self._checkpoint()
        except ModelError as error:
            self._terminal.say(f"No checkpoint this time; training goes on. {error}")
        self._checkpointed = time.monotonic()
        self._checkpoint_took = self._checkpointed - started


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
