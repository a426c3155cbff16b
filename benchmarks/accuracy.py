"""The paper's table: train on each graph with the default preset, then score its test queries.

python benchmarks/accuracy.py DATA MODELS [GRAPH ...]

It takes 70 minutes. A model that is already in MODELS is scored as it is.
"""

import json
import subprocess
import sys
from pathlib import Path

SHAPES = ["1p", "2p", "3p", "2i", "3i", "ip", "pi", "2u", "up"]
MINUTES = {"fb15k-237": 15, "nell995": 15, "fb15k": 30}
LIMITS = {"box": [], "beam": ["--limit", 1000]}
PAPER = {  # Ren, Hu and Leskovec (2020): mean MRR, mean Hits@3, and Hits@3 by shape
    "fb15k-237": [23.5, 26.8, 46.7, 24.0, 18.6, 32.4, 45.3, 10.8, 20.5, 23.9, 19.3],
    "nell995": [25.4, 30.6, 55.5, 26.6, 23.3, 34.3, 48.0, 13.2, 21.2, 36.9, 16.3],
    "fb15k": [41.0, 48.4, *[""] * len(SHAPES)],
}


def query2box(*arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "query2box", *map(str, arguments)])


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(data: str, models: str, *graphs: str) -> None:
    show("graph", "method", "MRR", "Hits@3", *SHAPES)
    show(*["---"] * (4 + len(SHAPES)))
    for graph in graphs or MINUTES:
        folder, model = Path(data, graph), Path(models, graph)
        if not model.exists():
            query2box("train", folder, "--out", model, "--minutes", MINUTES[graph])
        show(f"{graph}, {MINUTES[graph]} min", "the paper", *PAPER[graph])
        for method, limit in LIMITS.items():
            queries = folder / "paper-test.jsonl.gz"
            scores = json.loads(query2box("evaluate", model, queries, "--method", method, *limit, "--json"))
            by_shape = (scores["shapes"][shape]["hits3"] for shape in SHAPES)
            figures = scores["mean"]["mrr"], scores["mean"]["hits3"], *by_shape
            show("", f"`{method}`", *(f"{100 * figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
