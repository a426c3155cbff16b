"""How well `discover` groups sentences whose relations are known, at each stage, and its CPU time.

python benchmarks/discovery.py DATA/t-rex/sentences.jsonl.gz RELATIONS SEED...
"""

import sys
import time
from pathlib import Path

import torch

from query2box.training.discovery.agreement import agreement
from query2box.training.discovery.corpus import Corpus
from query2box.training.discovery.learning import learn
from query2box.training.discovery.sentences import read_sentences
from query2box.training.terminal import Terminal

SURE = 0.9


def main(path: str, relations: str, *seeds: str) -> None:
    sentences = read_sentences(Path(path)).sentences
    corpus = Corpus.of(sentences)
    print(f"{len(corpus):,} sentences, ready after {time.process_time():.0f} s of CPU time")
    everyone = torch.ones(len(corpus), dtype=torch.bool)
    # Settings were chosen by scoring only every second pair, in sorted order.
    unscored = corpus.pairs.unique(dim=0, return_inverse=True)[1][corpus.pair_of] % 2 == 1

    for seed in seeds:
        started = time.process_time()
        beliefs = learn(corpus, int(relations), int(seed), None, Terminal(quiet=True))
        print(f"{relations} relations, seed {seed}: {time.process_time() - started:.0f} s of CPU time")
        confidence, facts = beliefs.of_pairs[corpus.pair_of].max(1)
        for stage, found, among in [
            ("first guess", beliefs.first_guess, everyone),
            ("words alone", beliefs.of_sentences.argmax(1), everyone),
            ("facts", facts, everyone),
            ("facts, in the half that chose no setting", facts, unscored),
            (f"facts with a confidence of {SURE} or more", facts, confidence >= SURE),
        ]:
            true = [sentences[row].relation for row in among.nonzero()[:, 0].tolist()]
            f1, v, rand = (100 * figure for figure in agreement(found[among].tolist(), true))
            sizes = found[among].unique(return_counts=True)[1]
            print(
                f"  {stage}: B-cubed F1 {f1:.1f}, V-measure {v:.1f}, adjusted Rand {rand:.1f}; "
                f"{len(true):,} sentences in {len(sizes)} groups, the largest {sizes.max() / len(true):.0%}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
