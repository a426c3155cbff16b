"""The training loop: steps, checks on validation, and stopping."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np
from pydantic import BaseModel
from torch import Tensor

from query2box.model.errors import TrainingError
from query2box.training.curves import Point
from query2box.training.schedule import Schedule
from query2box.training.team import Team
from query2box.training.terminal import Terminal

_DIVERGED = 1e6

Check = Callable[[], float | None]  # the validation MRR


class Pupil(Protocol):
    name: str

    def step(self, step: int, pace: float) -> float:
        """Take the step of this number, from 1, at `pace` times the usual rates. Returns the mean loss."""

    def weights(self) -> dict[str, Tensor]:
        """The live ones, by name."""


class Course(BaseModel):
    """How far one model's training has come."""

    schedule: Schedule
    steps: int = 0
    curve: list[Point] = []
    best_mrr: float = -1.0
    earlier_seconds: float = 0.0  # on the schedule before this one

    def go_on_with(self, schedule: Schedule) -> None:
        self.earlier_seconds, self.schedule = self.earlier_seconds + self.schedule.seconds, schedule


class Loop:
    def __init__(self, course: Course, pupil: Pupil, team: Team, terminal: Terminal) -> None:
        self.course, self._pupil, self._team, self._terminal = course, pupil, team, terminal
        self.best: dict[str, Tensor] = {}
        self._losses: list[float] = []

    def warm_up(self) -> None:
        """The first step compiles the kernels, which the schedule's clock should not see."""
        if not self.course.steps:
            self._step(self.course.schedule.pace)

    def finish(
        self,
        check: Check = lambda: None,
        after_step: Callable[[], None] = lambda: None,
        pause: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Run to the schedule's end or a pause, and keep the best weights. False if interrupted."""
        schedule = self.course.schedule
        origin = time.monotonic() - schedule.seconds
        with self._terminal.progress(self._pupil.name, schedule) as show:
            while True:
                schedule.seconds = time.monotonic() - origin
                pace, paused = self._team.from_leader([schedule.pace, pause()])
                if not pace:
                    break
                if paused:
                    return True
                if self._team.anyone(self._terminal.interrupted):
                    return False
                self._step(pace)
                if schedule.step == schedule.next_check:
                    self._check(check)
                after_step()
                show()
        if self._losses:
            self._check(check)
        while self.best:
            name, tensor = self.best.popitem()
            self._pupil.weights()[name].copy_(tensor)
        return True

    def _step(self, pace: float) -> None:
        course = self.course
        loss = self._pupil.step(course.steps + 1, pace)
        if not loss < _DIVERGED:
            raise TrainingError(
                f"Training diverged at step {course.steps:,}: the loss is {loss:.3g}. Try another --seed."
            )
        self._losses.append(loss)
        course.steps += 1
        course.schedule.step += 1

    def _check(self, check: Check) -> None:
        course, mrr = self.course, check()
        if mrr is not None and (mrr := self._team.from_leader(mrr)) > course.best_mrr:
            course.best_mrr, self.best = mrr, {}  # freed first: on a large graph it is a gigabyte
            self.best = {name: tensor.to("cpu", copy=True) for name, tensor in self._pupil.weights().items()}
        seconds = round(course.earlier_seconds + course.schedule.seconds, 1)
        point = Point(step=course.steps, seconds=seconds, loss=float(np.mean(self._losses)), mrr=mrr)
        course.curve.append(point)
        course.schedule.checked(mrr)
        self._losses.clear()
        self._terminal.show_check(self._pupil.name, point, course.schedule)
