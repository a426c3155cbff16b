"""How fast to learn at each step, and when to stop."""

from pydantic import BaseModel

NEVER = 1e15
_WARM_UP_STEPS = 30
_CHECK_GROWTH = 1.3  # checks thin out, so they cost little, and "no gain" means the same early and late
_LEAST_GAIN = 0.002  # in validation MRR
_PATIENCE = 3  # checks; with two, noise alone ended runs that were still improving
_LAST_FADE = 0.4  # at a plateau, the rate falls to zero over this many steps for each one taken


class Schedule(BaseModel):
    """The rate holds, then falls to zero at the last step or the last second, whichever comes first."""

    end_step: float = NEVER
    end_seconds: float = NEVER
    fade: float  # the share of the run over which the rate falls
    peak: float = 1.0
    stops_early: bool = False
    least_steps: int = 0  # before which a plateau does not count

    step: int = 0
    seconds: float = 0.0
    next_check: int = 200
    mark: float = 0.0  # the validation MRR at the last real gain
    stale_checks: int = 0
    plateau: tuple[int, float] | None = None  # the step and the pace when validation stopped improving

    @property
    def progress(self) -> float:
        return min(1.0, max(self.step / self.end_step, self.seconds / self.end_seconds))

    @property
    def pace(self) -> float:
        """What to multiply the learning rates by. It is 0 once the run is over."""
        if self.progress == 1:
            return 0.0
        if not self.fade:
            return self.peak
        held = min(1, (1 - self.progress) / self.fade, (self.step + 1) / _WARM_UP_STEPS)
        if self.plateau is None:
            return self.peak * held
        start, pace = self.plateau
        falling = pace * (self.end_step - self.step) / (self.end_step - start)
        return min(falling, self.peak * (1 - self.seconds / self.end_seconds) / self.fade)

    def end_within(self, seconds: float) -> None:
        self.end_seconds = min(self.end_seconds, self.seconds + max(seconds, 0.1))

    def checked(self, mrr: float | None) -> None:
        self.next_check = round(self.step * _CHECK_GROWTH)
        if mrr is None or not self.stops_early or self.plateau:
            return
        if mrr > self.mark + _LEAST_GAIN:
            self.mark, self.stale_checks = mrr, 0
        elif self.step >= self.least_steps:
            self.stale_checks += 1
        if self.stale_checks == _PATIENCE and (end := round(self.step * (1 + _LAST_FADE))) < self.end_step:
            self.plateau, self.end_step = (self.step, self.pace), end
