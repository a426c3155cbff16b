"""Time `read_graph`, and `train` to its first step, beside a bare Arrow read and dictionary-encode.

python benchmarks/reading.py [--facts 10000000]
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv

from query2box.training.reading.graph import read_graph

RELATIONS = 500
FACTS_AN_ENTITY = 10
BATCH = 100_000


def write_graph(path: Path, facts: int) -> None:
    """Facts in no order, with ids as long as IRIs, and with a few tails far more common than the rest."""
    random = np.random.default_rng(0)
    entities = facts // FACTS_AN_ENTITY
    with path.open("w") as file:
        for start in range(0, facts, BATCH):
            size = min(BATCH, facts - start)
            heads = random.integers(entities, size=size).tolist()
            relations = (RELATIONS * random.random(size) ** 2).astype(int).tolist()
            tails = (entities * random.random(size) ** 3).astype(int).tolist()
            file.writelines(
                f"http://e.org/id/Q{head}\thttp://e.org/prop/P{relation}\thttp://e.org/id/Q{tail}\n"
                for head, relation, tail in zip(heads, relations, tails, strict=True)
            )


def read_bare(path: Path) -> object:
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(autogenerate_column_names=True),
        pyarrow.csv.ParseOptions(delimiter="\t"),
    )
    return [column.dictionary_encode() for column in table.columns]


def first_step(path: Path) -> object:
    """All of `train` up to the end of its first step, imports included."""
    from query2box.training import learner, pipeline
    from query2box.training.options import TrainOptions

    class StartedError(Exception):
        pass

    def step_and_stop(*arguments: Any, step: Any = learner.Learner.step) -> None:
        step(*arguments)
        raise StartedError

    learner.Learner.step = step_and_stop
    with suppress(StartedError):
        return pipeline.train(path, path.with_name("model"), TrainOptions(device="cpu"))


def measure(read: Callable[[Path], Any], path: Path) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB."""
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=10_000_000)
    facts = parser.parse_args().facts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "facts.tsv")
        write_graph(path, facts)
        print(f"{facts:,} facts, {path.stat().st_size / 1e6:,.0f} MB, {os.cpu_count()} cores")
        for read in (read_bare, read_graph, first_step):
            # A process for each, so that each has a peak of its own.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, gigabytes = process.submit(measure, read, path).result()
            print(f"{read.__name__:<12}{seconds:6.1f} s{gigabytes:7.2f} GB")


if __name__ == "__main__":
    main()
