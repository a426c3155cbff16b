"""The person who runs training: what they are shown on standard error, and their request to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from query2box.training.curves import Point
from query2box.training.schedule import Schedule

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet)
        self.interrupted = False

    def say(self, *lines: str) -> None:
        self._console.out("\n".join(lines), highlight=False)

    def show_check(self, pupil: str, point: Point, schedule: Schedule) -> None:
        mrr = "" if point.mrr is None else f", validation MRR {100 * point.mrr:.1f}"
        left = f", {_time_left(schedule)} for the {pupil}" if schedule.progress < 1 else ""
        self.say(f"step {point.step:,}: loss {point.loss:.3f}{mrr}{left}")

    @contextmanager
    def progress(self, pupil: str, schedule: Schedule) -> Iterator[Callable[[], None]]:
        """A bar, and the call that moves it. A log file gets only the lines of `show_check`."""
        columns = TextColumn(pupil), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        hidden = not self._console.is_terminal
        with Progress(
            *columns, console=self._console, transient=True, disable=hidden, refresh_per_second=2
        ) as bar:
            task = bar.add_task("", total=1)
            yield lambda: bar.update(task, completed=schedule.progress, description=_time_left(schedule))

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM only set `interrupted`, so that a step or a write is never cut in half.

        A second Ctrl-C stops at once, and leaves the last checkpoint.
        """

        def note(number: int, _: object) -> None:
            if self.interrupted and number == signal.SIGINT:
                raise KeyboardInterrupt
            self.interrupted = True

        is_main = threading.current_thread() is threading.main_thread()  # no other thread may set handlers
        previous = {number: signal.signal(number, note) for number in _STOP_SIGNALS if is_main}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _time_left(schedule: Schedule) -> str:
    seconds = schedule.seconds * (1 - schedule.progress) / max(schedule.progress, 1e-6)
    may_stop = schedule.stops_early and not schedule.plateau
    return f"{'at most ' if may_stop else ''}{timedelta(seconds=round(seconds))} left"
