import gzip
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from query2box.model.errors import InputError
from query2box.training.discovery.naming import entity_labels, telling_phrases
from query2box.training.discovery.output import write_folder
from query2box.training.discovery.relations import Fact, Relation
from query2box.training.discovery.sentences import Sentence, read_sentences
from query2box.training.reading.columns import tidy
from query2box.training.reading.graph import read_facts, read_graph
from query2box.training.reading.options import ReadOptions
from tests.discovery.planted import sentence, write_lines

GOOD = sentence("X met Y.", "zoë", "bo")


def with_head(**fields):
    return json.dumps(GOOD | {"head": GOOD["head"] | fields})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"text": "cut short', "not valid JSON"),
        ("[" * 5000, "not valid JSON"),
        (json.dumps(GOOD | {"text": "\ud800oë met Bo."}), "not valid JSON"),
        (json.dumps([GOOD]), "not a JSON object"),
        (json.dumps({"text": "a", "head": GOOD["head"]}), "there is no tail"),
        (json.dumps(GOOD | {"head": {"id": "a"}}), "there is no head.span"),
        (json.dumps(GOOD | {"head": "zoë"}), "head must be an object"),
        (json.dumps(GOOD | {"text": None}), "text must be text"),
        (with_head(id=None), "head.id must be text"),
        *((with_head(id=id), "id is empty") for id in (" ", float("nan"))),
        (with_head(id=1e17), "lost digits"),
        *((with_head(span=span), "not two whole numbers") for span in ([0], [0, 1, 2], [0, 2.5], "0-3")),
        *((with_head(span=span), "marks no words") for span in ([-1, 3], [3, 0], [2, 2], [10, 12], [3, 4])),
        (with_head(span=[0, 9]), "overlap"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_line_is_named_and_can_be_skipped(tmp_path, line, words):
    path = tmp_path / "s.jsonl"
    path.write_text(f"{json.dumps(GOOD)}\n\n{line}\n")
    with pytest.raises(
        InputError, match=rf"s\.jsonl, line 3: .*{words}.*\nBad lines: 1\. .*--skip-bad-lines"
    ):
        read_sentences(path)
    sentences, notes = read_sentences(path, skip_bad_lines=True)
    assert sentences == [Sentence(**GOOD)]
    assert "line 3" in notes[0]


def test_many_bad_lines_are_counted_and_the_first_are_listed(tmp_path):
    with pytest.raises(InputError, match=r"line 10: [^\n]*\nBad lines: 500\. Write each line like"):
        read_sentences(write_lines(tmp_path / "s.jsonl", [{}] * 500), skip_bad_lines=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_compressed_windows_text_is_read(tmp_path, encoding):
    path = tmp_path / "s.jsonl.gz"
    path.write_bytes(gzip.compress(f"{json.dumps(GOOD, ensure_ascii=False)}\r\n".encode(encoding)))
    assert read_sentences(path) == ([Sentence(**GOOD)], [])


def test_a_number_is_the_same_id_however_it_is_stored(tmp_path):
    records = [json.loads(with_head(id=id)) for id in (7157, 7157.0, " 7157")]
    sentences, _ = read_sentences(write_lines(tmp_path / "s.jsonl", records))
    assert [found.head.id for found in sentences] == ["7157"] * 3


def test_loops_and_spans_that_cut_words_get_a_note(tmp_path):
    records = [
        GOOD,
        sentence("X is Y", "bo", "bo"),
        *(json.loads(with_head(span=[0, end])) for end in (2, 4, 3.0)),
    ]
    sentences, (loops, cuts) = read_sentences(write_lines(tmp_path / "s.jsonl", records))
    assert len(sentences) == 4
    assert "one entity: 1, first at line 2" in loops
    assert ": 2, first at line 3 ('Zo' and 'Bo')" in cuts


def test_names_come_from_the_usual_mention_and_the_phrases_of_one_relation():
    templates = (
        ["X and Y"] * 3 + ["X, who as we know was born in Y"] * 2 + ["X and Y"] * 3 + ["Y employs X", "X, Y"]
    )
    sentences = [Sentence(**sentence(text, f"p{n}", "c")) for n, text in enumerate(templates)]
    assert telling_phrases(sentences, [0] * 5 + [1] * 5) == {
        0: ["X ... was born in Y", "X and Y"],
        1: ["Y employs X", "X and Y"],
    }
    mentions = [Sentence(**json.loads(with_head(span=span))) for span in ([0, 1], [0, 3], [0, 3], [0, 2])]
    assert entity_labels(mentions) == {"zoë": "Zoë", "bo": "Bo"}


ODD_NAMES = st.text("\"'=-,;|\\ \t\n\0\x85\u2028\u200b#0aé", max_size=5).map(
    lambda text: text + "z"
) | st.text().map("z{}".format)


@settings(max_examples=15)
@given(st.lists(ODD_NAMES, min_size=1, max_size=4))
@example(['"Heroes"'])
@example(['"open', 'shut"', "head", "NA", "007", "=1+1", "-2", "@a"])
def test_train_reads_back_exactly_what_was_written(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("out")
    sentences = [Sentence(**sentence("X in Y", name, "tail")) for name in names]
    labels = entity_labels(sentences)
    relation = Relation(
        "relation_1", ['X "in" Y'] * (len(names) % 2), [Fact(found, 0.5, 1) for found in sentences]
    )
    write_folder(folder, [relation], labels, overwrite=False)

    assert read_facts(folder / "facts.tsv").to_pylist() == [
        {"head": head, "relation": "relation_1", "tail": "tail"} for head in sorted(labels.keys() - {"tail"})
    ]
    dataset, _ = read_graph(folder / "facts.tsv", ReadOptions(labels=[folder / "labels.tsv"]))
    read = dict(zip(dataset.entities.ids.to_pylist(), dataset.entities.labels.to_pylist(), strict=True))
    assert read == {entity: tidy(label) for entity, label in labels.items()}
    assert dataset.relations.labels.to_pylist() == [relation.label]
    for name in ("facts.tsv", "labels.tsv"):
        cells = (folder / name).read_text(encoding="utf-8").replace("\n", "\t").split("\t")
        assert not [cell for cell in cells if cell.removeprefix('"').startswith(tuple("=+-@"))]
