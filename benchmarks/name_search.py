"""Entity search over a million made-up labels, beside one pass of RapidFuzz over all of them.

python benchmarks/name_search.py
"""

import random
import time

import numpy as np
from rapidfuzz import fuzz, process

from query2box.model.vocabulary import Vocabulary

SIZE = 1_000_000


def main() -> None:
    rng = random.Random(0)
    syllables = [a + b + c for a in "bcdfghklmnprstvz" for b in "aeiouéü" for c in ["", "n", "r", "s"]]
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))).title() for _ in range(100_000)]
    labels = [
        " ".join(words[int(len(words) * rng.random() ** 3)] for _ in range(rng.randint(1, 3)))
        for _ in range(SIZE)
    ]
    started = time.perf_counter()
    vocabulary = Vocabulary.build("entity", [f"Q{number:07}" for number in range(SIZE)], labels, [[]] * SIZE)
    print(f"building: {time.perf_counter() - started:.1f} s")

    def without_a_letter(label: str) -> str:
        place = rng.randrange(len(label))
        return label[:place] + label[place + 1 :]

    for name, typed in {
        "lower case": str.lower,
        "a letter missing": without_a_letter,
        "4 letters": lambda s: s[:4],
    }.items():
        times, found = [], 0
        for label in rng.sample(labels, 200):
            started = time.perf_counter()
            matches = vocabulary.search(typed(label), 20)
            times.append(1000 * (time.perf_counter() - started))
            found += label in map(vocabulary.label, matches)
        median, worst = np.quantile(times, [0.5, 0.99])
        print(f"{name}: median {median:.1f} ms, 99% {worst:.1f} ms, found {found} of 200")
    started = time.perf_counter()
    process.extract(labels[0].lower(), labels, scorer=fuzz.WRatio, limit=20)
    print(f"RapidFuzz over every label: {1000 * (time.perf_counter() - started):.0f} ms")


if __name__ == "__main__":
    main()
