"""The routes. Each translates a request, and leaves the answering to the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.convertors import PathConvertor, register_url_convertor

from query2box.app.admission import Admission
from query2box.app.batch import BatchResult, answer_batch, answer_group
from query2box.app.errors import RETRY_SOON, ErrorReply, RefusalError
from query2box.app.live_model import LiveModel
from query2box.app.metrics import exposition
from query2box.app.serialising import as_json
from query2box.app.settings import Settings
from query2box.model.engine import Engine
from query2box.model.replies import EntityDetails, EntityList, ModelInfo, QueryResult, RelationList
from query2box.model.request import parse_json, parse_request


@dataclass
class Service:
    """What the routes share, as `app.state.service`."""

    settings: Settings
    model: LiveModel
    admission: Admission
    draining: bool = False


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # `path` stops at a line break


register_url_convertor("any", _AnyText())

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "The request cannot be answered as written."},
    "503": {"model": ErrorReply, "description": "Try again, after `Retry-After` seconds."},
}
router = APIRouter(responses=_ERRORS, generate_unique_id_function=lambda route: route.name)

Text = Annotated[str, Query(description="Part of an id or a label. Case, accents and typos are forgiven.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="At most this many.")]


async def reply(request: Request, work: Callable[[Engine, bytes], object]) -> Response:
    """The reply is serialised here, as part of the work. FastAPI would validate it again first."""
    service: Service = request.app.state.service
    content = await service.admission.run(request, lambda body: as_json(work(service.model.engine, body)))
    return Response(content, media_type="application/json")


@router.post("/query", response_model=QueryResult)
async def query(request: Request) -> Response:
    """Answer a query: a DAG of entity, project, intersect, union and not."""
    service: Service = request.app.state.service
    if service.settings.device != "cuda":
        return await reply(request, lambda engine, body: engine.reply(parse_request(parse_json(body))))
    content = await service.admission.run_grouped(
        request, lambda group: answer_group(service.model.engine, group)
    )
    return Response(content, media_type="application/json")


QUERY_ROUTE = cast(APIRoute, router.routes[-1])


@router.post("/query/batch", response_model=BatchResult)
async def query_batch(request: Request) -> Response:
    """Answer many queries, faster than one by one. A bad request gets an error in its own slot."""
    service: Service = request.app.state.service
    content = await service.admission.run(
        request,
        lambda body: answer_batch(service.model.engine, body, service.settings.max_batch),
        is_batch=True,
    )
    return Response(content, media_type="application/json")


@router.get("/entities", response_model=EntityList)
async def find_entities(request: Request, q: Text = "", limit: Limit = 20) -> Response:
    """Search entities by id or label, best match first."""
    return await reply(request, lambda engine, _: engine.catalog.find_entities(q, limit))


@router.get("/entities/{id:any}", response_model=EntityDetails)
async def get_entity(
    request: Request,
    id: Annotated[str, Path(description="Any id, percent-encoded.")],
    relation: Annotated[str | None, Query(description="Only the facts of this relation.")] = None,
    limit: Limit = 20,
    offset: Annotated[int, Query(ge=0, lt=2**31, description="Skip this many.")] = 0,
    embedding: Annotated[bool, Query(description="Add the entity's point.")] = False,
) -> Response:
    """An entity and its facts, grouped by relation. `limit` and `offset` page within each group."""
    return await reply(
        request, lambda engine, _: engine.catalog.entity(id, relation, limit, offset, embedding)
    )


@router.get("/relations", response_model=RelationList)
async def find_relations(
    request: Request, q: Text = "", limit: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    """Search relations, or list them all, with their counts and held-out accuracy."""
    return await reply(request, lambda engine, _: engine.catalog.find_relations(q, limit))


@router.get("/model", response_model=ModelInfo)
async def get_model(request: Request) -> Response:
    """The model that is serving, and its validation figures."""
    return await reply(request, lambda engine, _: engine.info())


@router.get("/livez")
async def livez() -> Health:
    """Whether the process responds."""
    return Health()


@router.get("/readyz")
async def readyz(request: Request) -> Health:
    """Whether to send requests here. Overload does not count: it would move the load onto other replicas."""
    if request.app.state.service.draining:
        raise RefusalError(503, "draining", "The service is shutting down.", RETRY_SOON)
    return Health()


@router.get("/metrics", response_class=Response, include_in_schema=False)
async def metrics() -> Response:
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
