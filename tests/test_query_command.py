"""`query2box query`."""

import csv
import io
import json
import re

import pytest

from query2box import Engine, entity
from query2box.api.tables import text_table, write_csv

RESIDENTS = entity("city1").inverse("lives_in")
BODY = json.dumps({"query": RESIDENTS.to_dict(), "top_k": 2})
SPARQL = "SELECT ?x { ?x <in_region> <region0> }"
CITIES = sorted(f"city{number}" for number in range(0, 24, 4))


@pytest.fixture
def ask(run, model_folder):
    return lambda *arguments: run("query", model_folder, *arguments)


@pytest.fixture(scope="module")
def engine(model_folder):
    return Engine.load(model_folder)


def test_one_request_in_each_format(ask, engine):
    options = "--top-k", 3, "--types", "firm,city", "--exclude-known"
    expected = engine.query(RESIDENTS, top_k=3, types=["firm", "city"], exclude_known=True)
    reply = json.loads(ask(BODY, *options, "--format", "json")[1])
    assert reply | {"took_ms": 0} == expected.model_dump() | {"took_ms": 0}
    rows = list(csv.DictReader(io.StringIO(ask(BODY, *options, "--format", "csv")[1])))
    assert [(row["id"], float(row["distance"])) for row in rows] == [(a.id, a.distance) for a in expected]
    code, table, remarks = ask(BODY, *options)
    assert [line.split()[0] for line in table.splitlines()] == ["id", *expected.ids]
    assert not code
    assert "3 predicted" in remarks


def test_evidence_is_spelled_out(ask):
    output = ask(SPARQL, "--explain", "--top-k", 1)[1]
    assert output.splitlines()[1].endswith("Zürich -in_region-> region0")
    assert "city0,Zürich,true" in ask(SPARQL, "--explain", "--format", "csv")[1]
    (row,) = csv.DictReader(
        io.StringIO(ask(f"[{BODY}]", "--method", "beam", "--explain", "--top-k", 1, "--format", "csv")[1])
    )
    assert row["evidence"] == f"{row['id']} -resides in-> New York"


def test_sparql_gets_known_answers_in_the_standard_formats(ask, monkeypatch):
    bindings = json.loads(ask(SPARQL, "--format", "json")[1])["results"]["bindings"]
    assert [row["x"]["value"] for row in bindings] == CITIES
    assert ask(SPARQL, "--format", "csv", "--top-k", 2)[1].split() == ["x", *CITIES[:2]]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SPARQL.encode("utf-16"))))
    assert "Zürich" in ask("@-")[1]


def test_a_bad_line_spoils_no_other(ask, engine, tmp_path):
    as_pandas_writes = BODY.replace('"top_k": 2', '"top_k": 2.0, "explain": null')
    lines = [
        as_pandas_writes,
        "",
        BODY[:-1],
        BODY.replace("city1", "Zurich"),
        json.dumps(json.loads(BODY), indent=2),
    ]
    (file := tmp_path / "many.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    code, replies, remarks = ask(f"@{file}", "--format", "json")
    outcomes = [json.loads(line).get("error", {}).get("code") for line in replies.splitlines()]
    assert (code, outcomes) == (1, [None, "invalid_json", "unknown_entity", None])
    assert "many.jsonl, line 4: query.input.id: No entity 'Zurich'" in remarks
    rows = csv.DictReader(io.StringIO(ask(f"@{file}", "--format", "csv")[1]))
    ids = engine.query(RESIDENTS, top_k=2).ids
    assert [(row["line"], row["id"]) for row in rows] == [(line, id) for line in "15" for id in ids]


@pytest.mark.parametrize("text", [f"[{BODY}, {BODY}]", f'{{"requests": [{BODY}, {BODY}]}}'])
def test_a_list_or_a_batch_is_many_requests(ask, text):
    assert [line.split()[0] for line in ask(text)[1].splitlines()] == ["request", "1", "1", "2", "2"]


@pytest.mark.parametrize("method", ["box", "beam"])
def test_each_line_of_json_is_that_requests_reply(ask, engine, method):
    (line,) = ask(f"[{BODY}]", "--method", method, "--explain", "--format", "json")[1].splitlines()
    expected = engine.query(RESIDENTS, top_k=2, method=method, explain=True).model_dump()
    assert json.loads(line) | {"took_ms": 0} == expected | {"took_ms": 0}


def test_a_list_is_whole_or_said_to_be_cut_short(ask, engine):
    assert "cut short: 2" in ask(f"[{BODY}, {BODY}]", "--method", "exact", "--format", "csv")[2]
    assert len(ask(BODY, "--top-k", 10**9)[1].splitlines()) == 1 + engine.info().entities


def test_find_gives_the_ids_that_a_query_needs(run, model_folder):
    assert run("find", model_folder, "zurih")[1].splitlines()[1].split()[:3] == ["city0", "Zürich", "city"]
    assert re.search(r"^in_region +in_region +24$", run("find", model_folder)[1], re.MULTILINE)
    assert "No id or label" in run("find", model_folder, "qqqq")[0]


def test_a_small_probability_is_not_shown_as_zero():
    assert text_table([{"probability": 0.00042}, {"probability": 0.5}]) == ["probability", "4.2e-04", "0.500"]


def test_mistakes_get_a_message(ask, tmp_path):
    for arguments, words in [
        (["many.jsonl"], "@FILE"),
        ([f"@{tmp_path}/absent.rq"], "no such file"),
        ([" "], "no request"),
        ([BODY[:-1]], "not valid JSON"),
        (["[" * 100_000 + "{"], "too deeply"),
        ([BODY, "--radius", "far"], "or auto"),
        ([BODY, "--among", "city1, nowhere"], "No entity 'nowhere'"),
        ([f"{SPARQL} ORDER BY ?x"], "ORDER BY"),
    ]:
        code, results, log = ask(*arguments)
        assert code
        assert not results
        assert words in f"{code} {log}"


def test_a_formula_stays_text_in_csv():
    labels = ["=1+1", " +1", "-1", "@SUM(A1)", "\t=1", 'a,"b"\n=1']
    write_csv(
        [{"label": label, "distance": -1.0} for label in labels], ["label", "distance"], file := io.StringIO()
    )
    _, *rows = csv.reader(io.StringIO(file.getvalue()))
    assert rows == [[cell, "-1.0"] for cell in [*(f"'{label}" for label in labels[:-1]), labels[-1]]]
