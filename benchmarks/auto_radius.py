"""The F1 of `radius: "auto"`, beside the best fixed `top_k` and the best single radius, chosen in hindsight.

python benchmarks/auto_radius.py MODEL DATA/fb15k-237/capped-test.jsonl.gz
"""

import sys
from pathlib import Path

import numpy as np

from query2box.model.folder import load_model
from query2box.model.operators import box_model
from query2box.training.answer_sets import radius_for, set_figures
from query2box.training.cases import Case
from query2box.training.cores import all_cores
from query2box.training.exams import read_exam
from query2box.training.methods import BoxMethod, measure
from query2box.training.reading.options import ReadOptions

TOP_KS, RADII = np.arange(1, 1001), np.arange(0, 150, 0.05)


def main(folder: str, queries_file: str) -> None:
    model = load_model(Path(folder))
    cases = read_exam(Path(queries_file), model, model.graph, "box", None, ReadOptions()).cases

    def f1s(case: Case, distances: np.ndarray) -> np.ndarray:
        true, everyone = np.sort(distances[np.concatenate([case.known, case.hard])]), np.sort(distances)
        radii = np.concatenate([everyone.take(TOP_KS - 1, mode="clip"), RADII])
        fixed = 2 * true.searchsorted(radii, "right") / (everyone.searchsorted(radii, "right") + len(true))
        return np.append(
            fixed,
            set_figures(
                case, distances, radius_for(case, distances, model.calibration.box, model.links.exposure)
            )[2],
        )

    with all_cores() as cores:
        table = 100 * np.array(list(measure(BoxMethod(box_model(model)), cases, f1s, cores)))
    shapes = np.array([case.shape for case in cases])
    means = np.mean([table[shapes == shape].mean(0) for shape in set(shapes)], 0)
    by_k, by_radius, [auto] = np.split(means, [len(TOP_KS), -1])
    print(f"mean F1 over {len(cases):,} queries: auto {auto:.1f}")
    print(f"best top_k ({TOP_KS[by_k.argmax()]}): {by_k.max():.1f}")
    print(f"best radius ({RADII[by_radius.argmax()]:.2f}): {by_radius.max():.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
