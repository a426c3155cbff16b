"""The Python clients, against the service and against one that misbehaves."""

import time
from email.utils import formatdate

import httpx
import pytest

from query2box import (
    AsyncClient,
    AuthenticationError,
    Client,
    Engine,
    NotFoundError,
    QueryError,
    ServiceError,
    SettingError,
    UnavailableError,
    entity,
)
from tests.made_up import ODD_IDS

pytestmark = pytest.mark.anyio
RESIDENTS = entity("city0").inverse("lives_in")
CALLS = [
    lambda source: source.query(RESIDENTS, top_k=3, types={"person"}, explain=True),
    lambda source: source.query(RESIDENTS - entity("007"), method="exact"),
    lambda source: source.sparql("SELECT ?x { ?x <lives_in> <city0> }"),
    lambda source: source.sparql("SELECT ?x { ?x <lives_in> <city0> } LIMIT 2", method="box"),
    lambda source: source.find_entities("zurich", limit=2),
    lambda source: source.find_relations(),
    lambda source: source.info(),
    *(lambda source, id=id: source.entity(id, limit=1) for id in ODD_IDS),
]


def timeless(reply):
    return reply.model_copy(update={"took_ms": 0}) if hasattr(reply, "took_ms") else reply


async def test_both_clients_return_what_the_engine_does(service, live_model):
    engine = Engine(live_model.engine.model)
    with Client(service.url.removeprefix("http://"), trust_env=False) as client:
        async with AsyncClient(f"{service.url}/", trust_env=False) as async_client:
            for call in CALLS:
                expected = timeless(call(engine))
                assert timeless(call(client)) == timeless(await call(async_client)) == expected


async def test_many_queries_go_in_batches_and_keep_their_places(service):
    queries = [{}, {}, RESIDENTS, entity("nobody"), entity("007")]
    with Client(service.url, trust_env=False) as client:
        async with AsyncClient(service.url, trust_env=False) as async_client:
            for outcomes in [
                client.query_many(iter(queries), batch_size=2, top_k=2),
                await async_client.query_many(queries, top_k=2),
            ]:
                assert [getattr(outcome, "code", None) or outcome.ids for outcome in outcomes] == [
                    *["missing_field"] * 2,
                    client.query(RESIDENTS, top_k=2).ids,
                    "unknown_entity",
                    client.query(entity("007"), top_k=2).ids,
                ]


async def test_errors_are_typed_as_the_engines_are(connect):
    transport = httpx.ASGITransport(connect(api_keys="secret").app)
    with pytest.raises(AuthenticationError, match="api_key"):
        await AsyncClient(api_key="wrong", transport=transport).info()
    client = AsyncClient(api_key="secret\n", transport=transport)
    with pytest.raises(QueryError, match="Did you mean 'city0'") as refusal:
        await client.query(entity("Zurich").follow("in_region"))
    assert (refusal.value.code, refusal.value.path) == ("unknown_entity", "query.input.id")
    with pytest.raises(NotFoundError, match=r"No entity '\.\.'"):
        await client.entity("..")
    with pytest.raises(ServiceError, match="No route"):
        await AsyncClient("localhost/elsewhere", "secret", transport=transport).info()
    with pytest.raises(SettingError) as refusal:
        Client(api_key="sec\nret")
    assert "ret" not in str(refusal.value)


def scripted(*outcomes):
    """A transport that gives these in turn."""
    waiting = list(outcomes)

    def respond(request):
        if isinstance(outcome := waiting.pop(0), Exception):
            raise outcome
        return outcome

    return httpx.MockTransport(respond)


def busy(retry_after):
    error = {"code": "overloaded", "message": "Too busy.", "path": None}
    return httpx.Response(503, json={"error": error}, headers={"Retry-After": retry_after})


@pytest.fixture
def pauses(monkeypatch):
    async def note(seconds):
        pauses.append(seconds)

    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    monkeypatch.setattr("asyncio.sleep", note)
    return pauses


async def test_retries_wait_as_long_as_the_service_asks(pauses):
    def outcomes():
        date = formatdate(time.time() + 50, usegmt=True)
        return (
            busy("7"),
            httpx.ConnectError("refused"),
            busy(date),
            httpx.Response(200, json={"entities": []}),
        )

    assert Client(transport=scripted(*outcomes())).find_entities() == []
    assert await AsyncClient(transport=scripted(*outcomes())).find_entities() == []
    for by_number, by_default, by_date in (pauses[:3], pauses[3:]):
        assert by_default < 1 < 7 < by_number < 8 < by_date < 52


@pytest.mark.parametrize(
    ("outcomes", "kind", "code"),
    [
        ([busy("soon"), busy("-1"), busy("1")], UnavailableError, "overloaded"),
        ([busy("86400")], UnavailableError, "overloaded"),
        ([httpx.ConnectError("refused")] * 3, UnavailableError, "unreachable"),
        ([httpx.ReadTimeout("")], UnavailableError, "unreachable"),
        ([httpx.Response(502, text="<h1>Bad gateway")] * 3, UnavailableError, "unexpected_reply"),
        ([httpx.Response(200, json=["something else"])], ServiceError, "unexpected_reply"),
        ([httpx.Response(500, json={"error": "oops"})], ServiceError, "unexpected_reply"),
    ],
)
def test_a_client_gives_up_with_a_typed_error(pauses, outcomes, kind, code):
    with pytest.raises(ServiceError) as failure:
        Client("http://user:password@localhost", transport=scripted(*outcomes), retries=2).info()
    assert (type(failure.value), failure.value.code) == (kind, code)
    assert len(pauses) == len(outcomes) - 1
    assert "password" not in str(failure.value)
