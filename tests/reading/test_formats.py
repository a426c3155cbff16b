import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from query2box.training.reading.graph import read_graph
from tests.reading.results import dropped_from, facts_of, labels_of, refusal_of, report_of, types_of

HEADER = ["head", "relation", "tail"]


@pytest.fixture
def save_workbook(tmp_path):
    def save_workbook(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "facts.xlsx")
        return tmp_path / "facts.xlsx"

    return save_workbook


@pytest.mark.parametrize(
    "text",
    [
        '{"head": 7157.0, "relation": "r", "tail": 1.10}\n\n{"tail": "007", "relation": "r", "head": 1e3}',
        '[{"s": 7157, "p": "r", "o": "1.10", "more": {}},\n {"s": "1e3", "p": "r", "o": "007"}]',
        '[7157, "r", "1.10"]\n["1e3", "r", "007"]',
    ],
)
def test_json_ids_stay_as_written(save, text):
    assert facts_of(save(text, "facts.jsonl")) == [("1e3", "r", "007"), ("7157", "r", "1.10")]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ('{"s": "a" "p"}', "not valid JSON"),
        ("7", "each record must be an object"),
        ('{"s": ["a", "b"], "p": "r", "o": "c"}', "the head is a list"),
        ('{"s": "\\ud800", "p": "r", "o": "c"}', "the head is not valid Unicode"),
    ],
)
def test_a_broken_json_record_is_located(save, record, words):
    assert f"line 3: {words}" in refusal_of(save(f'{{"s": "a", "p": "r", "o": "b"}}\n\n{record}', "f.jsonl"))


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), pa.string()])
def test_parquet_numbers_and_nulls(tmp_path, kind):
    path = tmp_path / "facts.parquet"
    relations = pa.array(["r", "r"]).dictionary_encode()
    heads = pa.array([123456789012345, None]).cast(kind)
    pyarrow.parquet.write_table(pa.table([heads, relations, [b"a", b"b"]], HEADER), path)
    assert facts_of(path) == [("123456789012345", "r", "a")]
    assert dropped_from(report_of(path)) == {"no head": 1}


def test_a_number_that_has_lost_digits_is_refused(save_workbook):
    assert "row 2: the head 1e+18" in refusal_of(save_workbook(facts=[HEADER, [1e18, "r", "a"]]))


def test_a_workbook_is_read_from_the_sheet_that_has_the_header(save_workbook):
    rows = [
        ["Genes"],
        [],
        [None, *HEADER],
        [None, 7157, "r", "007"],
        [None, 1.5, "r", datetime.date(2024, 3, 1)],
    ]
    path = save_workbook(about=[["Made by Ada"]], facts=rows)
    assert facts_of(path) == [("1.5", "r", "2024-03-01"), ("7157", "r", "007")]
    assert [note[:21] for note in report_of(path).sources["train"].notes] == [
        "sheet 'about' was not",
        "cells stored as dates",
    ]


def test_two_sheets_of_facts_are_not_guessed_between(save_workbook):
    rows = [HEADER, ["a", "r", "b"]]
    assert "sheet 'old' or 'new'" in refusal_of(save_workbook(old=rows, new=rows))


@pytest.mark.parametrize(
    "name", ["f.xlsx", "f.parquet", "f.jsonl", "f.ttl", "f.rdf", "f.obo", "f.tsv.gz", "f.zip"]
)
@pytest.mark.parametrize("content", ["", "Ada,knows,Bo\n"])
def test_a_file_that_is_not_what_its_name_says_is_refused(save, name, content):
    assert name in refusal_of(save(content, name))


def test_rdf_gives_facts_labels_and_types(save):
    path = save(
        """\ufeff@prefix : <e:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :ada a :Person, :Author ; rdfs:label "Adà"@fr, "Ada"@en-GB ; :age 36 ; :knows :bo, [ :knows _:cy ] .
        :bo rdfs:label "Beau"@fr . :knows rdfs:label "knows" .""",
        "f.ttl",
    )
    dataset, report = read_graph(path)
    assert facts_of(path) == [
        ("_:f.ttl#1", "e:knows", "_:cy"),
        ("e:ada", "e:knows", "_:f.ttl#1"),
        ("e:ada", "e:knows", "e:bo"),
    ]
    assert labels_of(dataset.entities) == {"e:ada": "Ada", "e:bo": "Beau"}
    assert labels_of(dataset.relations) == {"e:knows": "knows"}
    assert types_of(dataset.entities) == {"e:ada": ["e:Author", "e:Person"]}
    assert list(dropped_from(report).values()) == [1]


OBO = r"""format-version: 1.2
default-namespace: anatomy

[Term]
id: A:1
name: Left hand\, whole ! not the right
synonym: "paw" RELATED []
is_a: A:2 {source="B:7"} ! hand
relationship: part_of A:3 ! arm

[Term]
id: A:2
name: 2-{[hand]}
namespace: kind

[Typedef]
id: part_of
name: part of
is_a: overlaps
"""


def test_obo_gives_facts_labels_and_types(save):
    dataset, _ = read_graph(path := save(OBO, "f.obo"))
    assert facts_of(path) == [("A:1", "is_a", "A:2"), ("A:1", "part_of", "A:3")]
    assert labels_of(dataset.entities) == {"A:1": "Left hand, whole", "A:2": "2-{[hand]}"}
    assert labels_of(dataset.relations) == {"part_of": "part of"}
    assert types_of(dataset.entities) == {"A:1": ["anatomy"], "A:2": ["kind"]}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("id: A:2\n", "", "line 12: a stanza starts with its id"),
        ("part_of A:3", "A:3", "line 9: relationship"),
    ],
)
def test_broken_obo_is_located(save, old, new, words):
    assert words in refusal_of(save(OBO.replace(old, new), "f.obo"))


def test_broken_rdf_is_located(save):
    assert "line 2: not valid N-Triples" in refusal_of(save("<e:a> <e:r> <e:b> .\n<e:a> r <e:b> .\n", "f.nt"))
