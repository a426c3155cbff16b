"""`/sparql`: the protocol, the edges of the subset, and what it refuses."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from pyoxigraph import Literal, NamedNode, QueryResultsFormat, parse_query_results
from SPARQLWrapper import CSV, JSON, POST, POSTDIRECTLY, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed

from query2box import Engine, Limits, QueryError
from query2box.model.errors import TimeLimitError
from query2box.model.limits import deadline
from query2box.sparql.iris import to_id, to_iri
from query2box.sparql.syntax import parse
from tests.app.exchanges import error_of
from tests.app.untrained import write_untrained
from tests.made_up import read_rows

pytestmark = pytest.mark.anyio
DOUBLE = NamedNode("http://www.w3.org/2001/XMLSchema#double")
RESIDENTS = "SELECT ?x WHERE { ?x <lives_in> <city1> }"


@pytest.fixture(scope="module")
def residents(town):
    facts = read_rows(town / "train.tsv") + read_rows(town / "valid.tsv")
    return sorted(head for head, *rest in facts if rest == ["lives_in", "city1"])


@pytest.fixture(scope="module")
def engine(live_model):
    return Engine(live_model.engine.model)


def column(response, name="x"):
    assert response.status_code == 200, response.text
    return [row[name]["value"] for row in response.json()["results"]["bindings"]]


async def test_each_way_to_send_a_query_gets_every_known_answer_and_no_guess(client, residents):
    direct = {"Content-Type": "application/sparql-query"}
    plain_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    assert len(residents) > 10
    for response in [
        await client.get("/sparql", params={"query": RESIDENTS}),
        await client.post("/sparql", data={"query": RESIDENTS}),
        await client.post("/sparql", content=RESIDENTS, headers=direct),
        await client.post("/sparql", content=RESIDENTS, headers=plain_curl),
        await client.post("/sparql", content=f"query={RESIDENTS}", headers=plain_curl),
    ]:
        assert column(response) == residents
        assert response.json()["head"]["vars"] == ["x"]
        assert response.headers["content-type"] == "application/sparql-results+json"


def test_sparqlwrapper_works_unchanged(service, residents, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    sparql = SPARQLWrapper(f"{service.url}/sparql")
    sparql.setQuery(RESIDENTS)
    assert [uri.firstChild.data for uri in sparql.queryAndConvert().getElementsByTagName("uri")] == residents
    sparql.setReturnFormat(CSV)
    sparql.setMethod(POST)
    assert sparql.queryAndConvert().decode().split() == ["x", *residents]
    sparql.setReturnFormat(JSON)
    sparql.setRequestMethod(POSTDIRECTLY)
    sparql.addParameter("method", "box")
    assert sparql.queryAndConvert()["head"]["vars"] == ["x", "probability", "known"]
    sparql.setQuery("SELECT ?x {")
    with pytest.raises(QueryBadFormed):
        sparql.query()


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/csv", "text/csv"),
        ("*/*, text/csv", "text/csv"),
        ("text/csv;q=0.2, application/json; q=0.9", "application/sparql-results+json"),
        ("text/html, application/xml;q=0.9, */*;q=0.8", "application/sparql-results+xml"),
        ("text/turtle, text/csv;q=0", None),
    ],
)
async def test_accept_picks_the_format(client, accept, media_type):
    response = await client.get("/sparql", params={"query": RESIDENTS}, headers={"Accept": accept})
    if media_type:
        assert response.headers["content-type"].split(";")[0] == media_type
    else:
        assert error_of(response, 406)["code"] == "not_acceptable"


@pytest.mark.parametrize("method", ["box", "beam"])
async def test_predictions_are_marked_and_leave_no_known_answer_out(client, residents, method):
    response = await client.get("/sparql", params={"query": RESIDENTS, "method": method})
    assert response.json()["head"]["vars"] == ["x", "probability", "known"]
    assert column(response)[: len(residents)] == residents
    assert column(response, "known") == ["true"] * len(residents) + ["false"] * 10
    limited = await client.get("/sparql", params={"query": f"{RESIDENTS} LIMIT 40", "method": method})
    hop = {"op": "project", "relation": "lives_in", "inverse": True, "input": {"op": "entity", "id": "city1"}}
    answers = (await client.post("/query", json={"query": hop, "method": method, "top_k": 40})).json()[
        "answers"
    ]
    assert column(limited) == [to_iri(answer["id"]) for answer in answers]
    assert list(map(float, column(limited, "probability"))) == [answer["probability"] for answer in answers]


def test_a_list_is_cut_short_by_limit_alone(engine, residents):
    for limit in [0, 3, 10_001, "9" * 5000]:
        assert engine.sparql(f"{RESIDENTS} LIMIT {limit}").ids == residents[: int(str(limit)[:9])]
    just_enough = Engine(engine.model, limits=Limits(max_top_k=len(residents)))
    assert just_enough.sparql(RESIDENTS).ids == residents
    tight = Engine(engine.model, limits=Limits(max_top_k=5))
    assert tight.sparql(f"{RESIDENTS} LIMIT 5").ids == residents[:5]
    for text, method in [(RESIDENTS, None), (f"{RESIDENTS} LIMIT 6", None), (RESIDENTS, "box")]:
        with pytest.raises(QueryError, match="more than the 5 answers"):
            tight.sparql(text, method=method)


@pytest.mark.parametrize(
    "text",
    [
        "select * { <city1> ^<lives_in>?x }",
        "SELECT REDUCED $x ?known { ?x <lives_in> <city\\u0031> # OPTIONAL 'as in a comment\n }",
        "PREFIX service: <lives_> PREFIX : <> SELECT ?x { ?x service:in :city1. }",
        "SELECT ?x { ?x <lives_in> <city1> MINUS { ?y <lives_in> <city1> } }",
        "SELECT ?x { MINUS { ?x <lives_in> <city1> } ?x <lives_in> <city1> }",
        "SELECT ?x { FILTER (NOT EXISTS { ?x <in_region> ?any }) ?x <lives_in> <city1> }",
        "SELECT ?x { ?x a <person> . { ?x <lives_in> <city1> } UNION { ?x <based_in> <city1> } }",
    ],
)
def test_other_spellings_of_one_question(engine, residents, text):
    assert engine.sparql(text).ids == residents


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ASK { <city1> <in_region> ?x }", "ASK"),
        ("CONSTRUCT WHERE { ?x <lives_in> <city1> }", "CONSTRUCT"),
        ("INSERT DATA { <a> <b> <c> }", "INSERT"),
        ("SELECT ?x FROM <graph> { ?x <lives_in> <city1> }", "FROM"),
        ("SELECT (COUNT(?x) AS ?n) { ?x <lives_in> <city1> }", "COUNT"),
        ("SELECT ?x ?y { ?x <lives_in> <city1> ; <knows> ?y }", "?x, ?y"),
        ("SELECT * { ?x <lives_in> <city1> ; <knows> ?y }", "?x, ?y"),
        ("SELECT ?z { ?x <lives_in> <city1> }", "no pattern binds"),
        ("SELECT ?x { ?x <lives_in> ?y }", "no entity"),
        ("SELECT ?x { { ?x <lives_in> <city1> } UNION { } }", "no entity"),
        (f"{RESIDENTS} ORDER BY ?x", "ORDER BY"),
        (f"{RESIDENTS} LIMIT 1 OFFSET 1", "OFFSET"),
        (f"{RESIDENTS} GROUP BY ?x", "GROUP BY"),
        *(
            (f"SELECT ?x {{ ?x <lives_in> <city1> . {more} }}", name)
            for more, name in [
                ("OPTIONAL { ?x <knows> ?y }", "OPTIONAL"),
                ("SERVICE <elsewhere> { ?x <knows> ?y }", "SERVICE"),
                ("BIND (?x AS ?y)", "BIND"),
                ("FILTER (?x != <person1>)", "FILTER"),
                ("FILTER EXISTS { ?x <knows> ?y }", "FILTER"),
                ("FILTER (NOT EXISTS { ?x <knows> ?y } || ?x)", "FILTER"),
                ("{ SELECT ?x { ?x <knows> <person1> } }", "subquery"),
                ("?x <knows> 'Ann'", "literal"),
                ("?x <knows> -1.5", "literal"),
                ("?x <knows> (<person1>)", "collection"),
                ("?x ?p <person1>", "predicate"),
                ("?x <knows>+ <person1>", "modifier +"),
                ("?x <knows>? <person1>", "modifier ?"),
                ("?x !<knows> <person1>", "negated"),
                ("?x <knows> ?x", "cycle"),
                ("?x <knows> ?y . ?y <knows> ?x", "cycle"),
                ("?y <knows> <person1>", "not connected"),
                ("<city1> <in_region> <region1>", "not connected"),
                ("?x <knows> ?y . ?y a <person>", "rdf:type"),
                ("VALUES ?x { UNDEF }", "UNDEF"),
                ("VALUES (?x ?y) { (<person1> <person2>) }", "VALUES"),
                ("?x <knows> ?y MINUS { ?y <knows> ?x }", "MINUS that shares ?x and ?y"),
                ("FILTER NOT EXISTS { ?y <knows> <person1> }", "shares no variable"),
                ("FILTER NOT EXISTS { ?x <knows> ?y FILTER NOT EXISTS { ?y <knows> ?x } }", "?x and ?y"),
                ("FILTER NOT EXISTS { ?x <knows> ?y MINUS { ?x <works_at> <firm1> } }", "MINUS inside"),
                ("MINUS { { ?x <knows> <person1> } UNION { ?y <knows> <person1> } }", "may be unbound"),
            ]
        ),
    ],
)
def test_what_is_outside_the_subset_is_refused_by_name(engine, text, name):
    with pytest.raises(QueryError) as refusal:
        engine.sparql(text)
    assert refusal.value.code == "unsupported_sparql"
    assert name in refusal.value.message


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("", 400, "Send one SPARQL query"),
        (" ", 400, "the end"),
        (b"SELECT ?x { ?x <lives_in> <\xff> }", 400, "UTF-8"),
        ("SELECT ?x { ?x <lives_in> <\\uD800> }", 400, "Unicode"),
        ("SELECT ?x { ?x <lives_in> <\\UFFFFFFFF> }", 400, "Unicode"),
        ("# Who?\nSELECT ?x {\n  ?x <lives_in> }", 400, "line 3, column 3"),
        ("SELECT ?x { ?x <lives_in> city1 }", 400, "<id>"),
        ("SELECT ?x { ?x ex:lives_in <city1> }", 400, "'ex:'"),
        ("SELECT ?x { VALUES (?x) { (<city1> <city2>) } }", 400, "one entity"),
        ("SELECT ?x { VALUES (?x) { (<city1>) (<city2> <city3>) } }", 400, "one entity"),
        ("SELECT ?x { VALUES ?x { <city1> <city|2> } }", 400, "not valid SPARQL"),
        ("SELECT ?x { ?x <lives_in> <Zurich> }", 422, "Did you mean 'city0'"),
        pytest.param("SELECT ?x " + "{" * 500 + "}" * 500, 422, "nested too deeply", id="deep"),
        pytest.param(f"PREFIX : <{'a' * 1001}> {RESIDENTS}", 422, "A PREFIX may", id="prefix"),
        pytest.param("SELECT ?x {" + "{}" * 400_000 + "}", 422, "Ask it in parts", id="long"),
        pytest.param(
            f"SELECT ?x {{ ?x {'(<knows>|^<knows>)/' * 15}<knows> <person1> }}", 422, "256", id="wide"
        ),
    ],
)
async def test_mistakes_get_the_usual_error(client, body, status, words):
    assert words in error_of(await client.post("/sparql", content=body), status)["message"]


async def test_parameters_keys_and_limits_hold(connect):
    client = connect()
    for extra in [{"method": "guess"}, {"format": "turtle"}, {"default-graph-uri": "g"}, {"top_k": 1}]:
        error = error_of(await client.get("/sparql", params={"query": RESIDENTS} | extra), 422)
        assert next(iter(extra)) in error["message"] + error["path"]
    error_of(await client.get("/sparql?query=%FF"), 400)
    error_of(await connect(api_keys="secret").post("/sparql", content=RESIDENTS), 401)
    error_of(await connect(max_body=10).post("/sparql", content=RESIDENTS), 413)


def test_a_clear_error_comes_wherever_the_parsers_stack_runs_out(engine):
    def ask(frames):
        return (
            ask(frames - 1) if frames else engine.sparql(f"SELECT ?x {'{ ?x <knows> <007> ' * 50}{'}' * 50}")
        )

    for frames in range(800, 815):
        with pytest.raises(QueryError, match="nested too deeply"):
            ask(frames)


def test_hundreds_of_patterns_may_stand_in_a_row(engine, residents):
    assert engine.sparql(f"SELECT ?x {{ {'?x <lives_in> <city1> .' * 200} }}").ids == residents


def test_queries_of_one_outline_keep_their_own_names(engine):
    for prefix, one, other in [("city", 1, 2), ("person", 1, 2), ("city", 3, 4)]:
        for values in [f"?x {{ :{one} <{prefix}{other}> }}", f"(?x) {{ (:{one}) (:{other}) (:{one}) }}"]:
            text = f"PREFIX : <{prefix}> SELECT ?x {{ VALUES {values} }}"
            assert engine.sparql(text).ids == [f"{prefix}{one}", f"{prefix}{other}"]


def test_a_parse_stops_at_the_deadline_and_threads_take_turns():
    with deadline(time.monotonic() - 1), pytest.raises(TimeLimitError):
        parse("SELECT ?late { ?late <p> <q> }", Limits())
    texts = [f"SELECT ?x{number} {{ ?x <p>/^<q> [] }}" for number in range(16)]
    with ThreadPoolExecutor(4) as threads:
        trees = list(threads.map(lambda text: parse(text, Limits()).tree, texts))
    assert [str(tree.projection[0].var) for tree in trees] == [f"x{number}" for number in range(16)]


def test_any_id_has_a_spelling_that_leads_back_to_it():
    for id in map("".join, product(["", "a", ":", "%", "2F", "/", " ", "<", "é", "\n", "😀", "#"], repeat=4)):
        iri = to_iri(id)
        assert to_id(iri) == id
        assert not set(iri) & set("< \n")


async def test_odd_ids_survive_each_format_and_are_no_formulas(connect, tmp_path):
    ids = sorted(["=1+1", "-5", "@a", "<img onerror=x>", "a,b&c", "a b", "a%20b", "http://e.org/a b", "\x01"])
    write_untrained(tmp_path / "model", ids)
    client = connect(SimpleNamespace(engine=Engine.load(tmp_path / "model")))
    text = f"SELECT ?x {{ VALUES ?x {{ {' '.join(f'<{to_iri(id)}>' for id in ids)} }} }}"
    assert list(map(to_id, column(await client.post("/sparql", content=text)))) == ids
    _, *rows = csv.reader(io.StringIO((await client.post("/sparql?format=csv", content=text)).text))
    assert [to_id(cell) for (cell,) in rows] == ids
    assert not [cell for (cell,) in rows if cell[0] in "=+-@"]
    page = ElementTree.fromstring((await client.post("/sparql?format=xml", content=text)).content)
    assert [to_id(uri.text) for uri in page.iterfind(".//{*}uri")] == ids
    assert column(await client.post("/sparql", content="SELECT ?x { VALUES ?x { <http://e.org/a%20b> } }"))


@pytest.mark.parametrize("format", ["json", "xml", "tsv"])
async def test_another_implementation_reads_the_results(client, format):
    text = "SELECT ?x ?known ?probability { VALUES ?x { <http://e.org/São_Paulo> } }"
    response = await client.post("/sparql", data={"query": text, "format": format})
    (row,) = parse_query_results(response.content, QueryResultsFormat.from_extension(format))
    assert list(row) == [NamedNode("http://e.org/São_Paulo"), Literal(True), Literal("1.0", datatype=DOUBLE)]
