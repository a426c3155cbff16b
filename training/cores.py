"""Using every core: one thread each, running whole shares of the work with single-threaded torch and kernels.

Parallel loops inside each tensor operation would meet at hundreds of barriers a step. They leave the
sampling serial, and they slow to a crawl when another program wants a core.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cores:
    count: int
    pool: ThreadPoolExecutor

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The caller takes the first of a few items, so that a single one costs no hand-off."""
        first, *rest = items
        if len(rest) >= self.count:
            return list(self.pool.map(function, [first, *rest]))
        futures = [self.pool.submit(function, item) for item in rest]
        return [function(first), *(future.result() for future in futures)]


@contextmanager
def all_cores() -> Iterator[Cores]:
    """As many as torch would use, so `OMP_NUM_THREADS` sets the number."""
    count = torch.get_num_threads()
    _work_alone()
    try:
        with ThreadPoolExecutor(count, initializer=_work_alone) as pool:
            yield Cores(count, pool)
    finally:
        torch.set_num_threads(count)
        torch.set_flush_denormal(False)


def _work_alone() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages of tiny gradients would otherwise be very slow
