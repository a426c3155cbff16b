"""The training loop: steps, checks on validation, checkpoints, and stopping."""

import time
from collections.abc import Callable

import numpy as np
from torch import Tensor

from query2box.model.errors import TrainingError
from query2box.training.checkpoint import Run
from query2box.training.curves import Point
from query2box.training.learner import Learner
from query2box.training.team import Team
from query2box.training.terminal import Terminal
from query2box.training.validation import Validator

_CHECKPOINT_SECONDS = 60
_CHECKPOINT_SHARE = 0.02  # of the time, at most
_DIVERGED = 1e6


class Loop:
    def __init__(self, run: Run, learner: Learner, team: Team, terminal: Terminal) -> None:
        self.run, self.learner, self.team, self.terminal = run, learner, team, terminal
        self._best: dict[str, Tensor] = {}
        self._losses: list[float] = []

    def step(self, pace: float) -> None:
        run = self.run
        loss = self.learner.step(run.steps + 1, pace)
        if not loss < _DIVERGED:
            raise TrainingError(
                f"Training diverged at step {run.steps:,}: the loss is {loss:.3g}. Try another --seed."
            )
        self._losses.append(loss)
        run.steps += 1
        run.schedule.step += 1

    def finish(self, validator: Validator | None, checkpoint: Callable[[], None]) -> bool:
        """Run to the schedule's end, and keep the best weights. False if interrupted before that."""
        schedule = self.run.schedule
        origin = time.monotonic() - schedule.seconds
        checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
        with self.terminal.progress(schedule) as show:
            while True:
                schedule.seconds = time.monotonic() - origin
                pace, interrupted = self.team.from_leader([schedule.pace, self.terminal.interrupted])
                if not pace:
                    break
                if interrupted:
                    return False
                self.step(pace)
                if schedule.step == schedule.next_check:
                    self._check(validator)
                if self.team.leads and (now := time.monotonic()) > checkpoint_due:
                    checkpoint()
                    checkpoint_due = now + max(
                        _CHECKPOINT_SECONDS, (time.monotonic() - now) / _CHECKPOINT_SHARE
                    )
                show()
        if self._losses:
            self._check(validator)
        if self._best:
            self.learner.model.load_state_dict(self._best)
            self._best = {}
        return True

    def tensors(self) -> dict[str, Tensor]:
        return self.learner.tensors() | {f"best.{name}": tensor for name, tensor in self._best.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.learner.tensors().items():
            tensor.copy_(tensors[name])
        best = (name for name in tensors if name.startswith("best."))
        self._best = {name.removeprefix("best."): tensors[name].clone() for name in best}

    def _check(self, validator: Validator | None) -> None:
        run, model = self.run, self.learner.model
        mrr = validator.check(model) if validator else None
        if mrr is not None and (mrr := self.team.from_leader(mrr)) > run.best_mrr:
            run.best_mrr, self._best = mrr, {}  # freed first: on a large graph it is a gigabyte
            self._best = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
        point = Point(step=run.steps, seconds=run.seconds(), loss=float(np.mean(self._losses)), mrr=mrr)
        run.curve.append(point)
        run.schedule.checked(mrr)
        self._losses.clear()
        self.terminal.show_check(point, run.schedule)
