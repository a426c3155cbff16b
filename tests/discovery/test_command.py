"""`query2box discover`, as a user types it."""

import csv
import re
import shlex
from collections import Counter

import pytest

from query2box.model.engine import Engine
from query2box.model.request import parse_request
from tests.discovery.planted import planted, sentence, write_lines
from tests.strategies import project

RECORDS = planted()
TRUTH = {(record["head"]["id"], record["tail"]["id"]): record["relation"] for record in RECORDS}


@pytest.fixture
def discover(run, tmp_path):
    def discover(*options, records=RECORDS, out="my facts"):
        path = write_lines(tmp_path / "sentences.jsonl", records)
        return run("discover", path, "--out", tmp_path / out, "--relations", 4, *options)

    return discover


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_planted_relations_are_recovered_and_then_answer_a_query(discover, run, tmp_path):
    code, results, _ = discover("--steps", 100)
    folder = tmp_path / "my facts"
    facts = rows(folder / "facts.tsv")
    assert not code
    assert sorted((fact["head"], fact["tail"]) for fact in facts) == sorted(TRUTH)
    matches = Counter((TRUTH[fact["head"], fact["tail"]], fact["relation"]) for fact in facts)
    ids = dict(list(matches))
    assert len(matches) == len(set(ids.values())) == 4
    assert "fact: B-cubed F1 100.0, V-measure 100.0, adjusted Rand index 100.0" in results
    assert "guesses" in results

    labels = {row["id"]: row["label"] for row in rows(folder / "labels.tsv")}
    assert set(labels[ids["works_at"]].split(" / ")) == {"X works for Y", "X was hired by Y", "Y employs X"}
    assert re.search(r"\[X Person\d+\] was hired by \[Y Firm\d+\]", (folder / "report.txt").read_text())

    assert not run(*shlex.split(results.splitlines()[-1])[1:], "--steps", 1)[0]
    firms = {firm for (firm, city), relation in TRUTH.items() if (relation, city) == ("based_in", "city0")}
    staff = {person for person, firm in TRUTH if firm in firms}
    query = project(ids["works_at"], project(ids["based_in"], "@city0", inverse=True), inverse=True)
    reply = Engine.load(folder / "model").answer(
        parse_request({"query": query, "method": "exact", "top_k": 999})
    )
    assert staff
    assert {answer.label for answer in reply.answers} == {person.title() for person in staff}


def test_the_relation_field_changes_nothing_that_is_written(discover, tmp_path):
    unlabelled = [record | {"relation": None} for record in RECORDS[:200]]
    assert "B-cubed" in discover("--steps", 6, records=RECORDS[:200], out="a")[1]
    assert "B-cubed" not in discover("--steps", 6, records=unlabelled, out="b")[1]
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / out).iterdir()} for out in "ab")
    assert a == b
    assert a.keys() == {"facts.tsv", "labels.tsv", "report.txt"}


def test_min_confidence_leaves_out_just_the_doubtful_facts(discover, tmp_path):
    discover("--steps", 6, records=RECORDS[:200], out="all")
    facts = rows(tmp_path / "all/facts.tsv")
    median = sorted(fact["confidence"] for fact in facts)[len(facts) // 2]
    sure = [fact for fact in facts if fact["confidence"] >= median]
    _, results, _ = discover("--steps", 6, "--min-confidence", median, records=RECORDS[:200], out="sure")
    assert rows(tmp_path / "sure/facts.tsv") == sure != facts
    assert f"left out {len(facts) - len(sure)} below" in results


def test_edits_are_replaced_only_on_request_and_other_files_never(discover, tmp_path):
    (tmp_path / "out").mkdir()
    labels, notes = tmp_path / "out/labels.tsv", tmp_path / "out/notes.txt"
    for path in (labels, notes):
        path.write_text("mine")
    assert "--overwrite" in discover(out="out")[0]
    assert "Lower it" in discover("--overwrite", "--steps", 1, "--min-confidence", 1, out="out")[0]
    assert labels.read_text() == "mine"
    assert not discover("--overwrite", "--steps", 1, out="out")[0]
    assert labels.read_text().startswith("id\tlabel\n")
    assert notes.read_text() == "mine"


def test_bare_mentions_named_like_relations_keep_their_own_labels(discover, tmp_path):
    records = [sentence("X Y", f"relation_{n}", f"relation_{n + 1}") for n in range(4)]
    assert not discover("--steps", 4, records=records, out="out")[0]
    ids = [row["id"] for row in rows(tmp_path / "out/labels.tsv")]
    assert len(set(ids)) == len(ids) > 5
    assert all(0 <= float(fact["confidence"]) <= 1 for fact in rows(tmp_path / "out/facts.tsv"))


def test_mistakes_get_a_message_and_leave_nothing(discover, tmp_path):
    for (code, results, log), words in [
        (discover(records=[RECORDS[0], {"text": "a"}]), "sentences.jsonl, line 2"),
        (discover(records=[]), "no sentence"),
        (discover(records=RECORDS[:2]), "lower --relations"),
        (discover("--min-confidence", "nan"), "from 0 to 1"),
        (discover(out="sentences.jsonl"), "Cannot write"),
        (discover(out="sentences.jsonl/out"), "Cannot write"),
    ]:
        assert code
        assert not results
        assert words in f"{code} {log}"
    assert [path.name for path in tmp_path.iterdir()] == ["sentences.jsonl"]
