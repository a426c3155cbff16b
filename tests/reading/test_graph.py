import numpy as np
import pytest

from query2box.training.reading import findings
from query2box.training.reading.columns import strings
from query2box.training.reading.graph import read_graph
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.report import Finding, Leaks, Mirror
from tests.reading.results import dropped_from, labels_of, refusal_of, report_of, types_of

TRAIN = "a,knows,b\nb,knows,c\nc,likes,a\n"


def test_a_folder_is_checked_for_leaks(save, tmp_path):
    save(TRAIN, "train.csv")
    save("a\tknows\tb\nb\tlikes\ta\nd\tknows\ta\n", "Valid.txt")
    save("d,knows,a\nc,knows,b\ny,hates,z\n", "test.csv")
    save("not a table", "valid-false.tsv")
    dataset, report = read_graph(tmp_path)
    assert dataset.entities.ids.to_pylist() == ["a", "b", "c", "d"]
    assert dataset.relations.ids.to_pylist() == ["knows", "likes"]
    assert dataset.train.tolist() == [[0, 0, 1], [1, 0, 2], [2, 1, 0]]
    assert dataset.valid.tolist() == [[1, 1, 0], [3, 0, 0]]
    assert dataset.valid_is_given
    assert report.facts == 5
    assert report.leaks == {"valid": Leaks(3, 1, 1, 1), "test": Leaks(3, 1, 1, 1)}


def test_a_folder_needs_exactly_one_train_file(save, tmp_path):
    assert "no train file" in refusal_of(tmp_path)
    save(TRAIN, "train.csv")
    save(TRAIN, "train.txt")
    assert "train.csv and train.txt" in refusal_of(tmp_path)


def test_one_file_is_split_alike_in_any_order(save):
    rows = [
        f"e{head},r{relation},e{tail}\n"
        for head, relation, tail in np.random.default_rng(0).integers(50, size=(900, 3))
    ]
    one, other = (read_graph(save("".join(order)))[0] for order in (rows, rows[::-1]))
    assert len(one.valid) > 0
    assert not one.valid_is_given
    assert (one.train.tolist(), one.valid.tolist()) == (other.train.tolist(), other.valid.tolist())


@pytest.mark.parametrize("header", ["", "ID,Name\n", "thing,called\n"])
def test_labels_reach_entities_and_relations(save, header):
    labels = save(f"{header}a,Ada\nknows,is a friend of\na,Other\nzz,Nobody\n", "names.csv")
    dataset, report = read_graph(save(TRAIN), ReadOptions(labels=[labels]))
    assert labels_of(dataset.entities) == {"a": "Ada"}
    assert labels_of(dataset.relations) == {"knows": "is a friend of"}
    unmatched = 1 + header.startswith("thing")
    assert dropped_from(report, "labels") == {"id not in the graph": unmatched, "id already has a label": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("types.tsv", "a\tperson\na\tauthor\na\tperson\n"),
        ("types.csv", "name,:LABEL,key:ID\nAda,person;author,a\n"),
        ("types.jsonl", '{"id": "a", "types": ["person", "author"]}'),
        ("types.ttl", "<a> a <person>, <author> ."),
    ],
)
def test_an_entity_has_each_of_its_types_once(save, tmp_path, name, text):
    save(TRAIN, "train.csv")
    save(text, name)
    assert types_of(read_graph(tmp_path)[0].entities) == {"a": ["author", "person"]}


def test_every_file_of_labels_is_read_and_the_first_wins(save):
    files = [save("a,Ada\n", "people.csv"), save("a,Other\nb,Bo\n", "more.csv")]
    dataset, report = read_graph(save(TRAIN), ReadOptions(labels=files))
    assert labels_of(dataset.entities) == {"a": "Ada", "b": "Bo"}
    assert list(report.sources) == ["train", "labels", "labels 2"]


def test_a_numbered_relation_does_not_take_an_entitys_label(save):
    dataset, _ = read_graph(save("0,0,1\n1,0,2\n"), ReadOptions(labels=[save("0,Ada\n", "labels.csv")]))
    assert (labels_of(dataset.entities), labels_of(dataset.relations)) == ({"0": "Ada"}, {})


def test_labels_that_match_nothing_are_pointed_out(save):
    report = report_of(save(TRAIN), labels=[save("Ada,a\n", "labels.csv")])
    assert "none of these labels" in report.sources["labels"].notes[0]


def test_the_report_finds_what_misleads_a_model(save):
    family = "a,parent,b\nb,child,a\na,parent,c\nc,child,a\nb,sibling,c\nc,sibling,b\n"
    report = report_of(save(f"{family}a,likes,a\nNew York,Likes,newyork\n7,likes,7.0\n#N/A,likes,-\n"))
    assert set(report.mirrors) == {Mirror("child", "parent", 1.0), Mirror("sibling", "sibling", 1.0)}
    assert report.self_loops == 1
    assert report.rare_entities.count == 6
    assert report.look_alike_entities == Finding(2, ("7 ~ 7.0", "New York ~ newyork"))
    assert report.look_alike_relations == Finding(1, ("Likes ~ likes",))
    assert report.mangled_ids == Finding(3, ("#N/A", "-", "7.0"))


def test_mirrors_are_found_in_a_sample_of_a_dense_graph(monkeypatch):
    monkeypatch.setattr(findings, "MOST_MATCHES", 500)
    facts = np.array([(head, head < tail, tail) for head in range(40) for tail in range(40)], np.int32)
    (mirror,) = findings.mirrors(facts, 40, strings(["above", "below"]))
    assert ({mirror.relation, mirror.mirror}, mirror.share) == ({"above", "below"}, 1.0)


def test_the_report_shows_control_characters_as_escapes(save):
    text = "\n".join(report_of(save("\x1b[2J,knows,[bold]b\n")).lines())
    assert "\x1b" not in text
    assert r"\x1b[2J; [bold]b" in text
