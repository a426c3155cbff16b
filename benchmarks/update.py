"""`train --from` with 5% new facts, beside a full training on the same graph.

python benchmarks/update.py DATA/fb15k-237 FULL_MODEL MINUTES [OLD_MINUTES]

FULL_MODEL was trained on the whole graph for MINUTES. The update gets a fifth of that.
"""

import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from accuracy import query2box


def main(folder: str, full: str, minutes: str, old_minutes: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        older, old, new = (Path(scratch, name) for name in ("graph", "old", "new"))
        older.mkdir()
        facts = Path(folder, "train.tsv").read_text().splitlines(keepends=True)
        (older / "train.tsv").write_text("".join(random.Random(0).sample(facts, len(facts) * 95 // 100)))
        shutil.copy(Path(folder, "valid.tsv"), older)
        query2box("train", older, "--out", old, "--minutes", old_minutes or minutes)
        started = time.perf_counter()
        query2box("train", folder, "--out", new, "--from", old, "--minutes", float(minutes) / 5)
        print(f"the update took {time.perf_counter() - started:.0f} s")
        for name, model in (("full training", full), ("update", new)):
            reply = query2box(
                "evaluate", model, Path(folder, "paper-valid.jsonl.gz"), "--split", "valid", "--json"
            )
            print(f"{name}: MRR {100 * json.loads(reply)['mean']['mrr']:.1f} on paper-valid")


if __name__ == "__main__":
    main(*sys.argv[1:])
