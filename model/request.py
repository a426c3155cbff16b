"""A request as users write it, and the one step from JSON to it. Nothing here imports torch."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError, model_validator
from pydantic_core import PydanticCustomError, from_json

from query2box.model.errors import MalformedJSONError, QueryError, did_you_mean, quoted


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_the_unknown_field(cls, data: Any) -> Any:
        """Stop at the first, where pydantic would list thousands, and say what it may have meant."""
        fields = cls.__pydantic_fields__
        if isinstance(data, dict) and not data.keys() <= fields.keys():
            unknown = str(next(key for key in data if key not in fields))[:100]
            hint = did_you_mean(get_close_matches(unknown, fields, 1)) or f" Use {', '.join(fields)}."
            context = {"message": f"No field {quoted(unknown)} here.{hint}", "field": unknown}
            raise PydanticCustomError("unknown_field", "{message}", context)
        return data


class EntityNode(_Strict):
    """One entity."""

    op: Literal["entity"]
    id: str


class ProjectNode(_Strict):
    """Follow a relation from head to tail, or backwards with `inverse`."""

    op: Literal["project"]
    relation: str
    input: "Node"
    inverse: bool = False


class IntersectNode(_Strict):
    """The entities in every input."""

    op: Literal["intersect"]
    inputs: "Inputs"


class UnionNode(_Strict):
    """The entities in any input."""

    op: Literal["union"]
    inputs: "Inputs"


class NotNode(_Strict):
    """Leave these entities out of the intersection that holds this node."""

    op: Literal["not"]
    input: "Node"


OPS = ("entity", "project", "intersect", "union", "not")
_TAGS = {f"<{op}>" for op in (*OPS, "name")}


def _tag(node: Any) -> str | None:
    if isinstance(node, str):
        return "<name>"
    op = node.get("op") if isinstance(node, dict) else getattr(node, "op", None)
    return f"<{op}>" if op in OPS else None


Node = Annotated[
    Annotated[EntityNode, Tag("<entity>")]
    | Annotated[ProjectNode, Tag("<project>")]
    | Annotated[IntersectNode, Tag("<intersect>")]
    | Annotated[UnionNode, Tag("<union>")]
    | Annotated[NotNode, Tag("<not>")]
    | Annotated[str, Tag("<name>"), Field(description="The name of an entry of `nodes`.")],
    Discriminator(_tag),
]
Inputs = Annotated[list[Node], Field(min_length=1, fail_fast=True)]
Names = Annotated[list[str], Field(fail_fast=True)]
Method = Literal["box", "beam", "exact"]
Radius = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class QueryRequest(_Strict):
    """A query, and how to answer it."""

    query: Node
    nodes: dict[str, Node] = Field(default={}, fail_fast=True, description="Subqueries to share, by name.")
    method: Method | None = Field(
        default=None,
        description="`box` ranks by box distance. `beam` goes hop by hop over known and predicted facts. "
        "`exact` follows known facts only. The default is `box`, or `beam` for a query with `not`.",
    )
    top_k: Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="At most this many answers: 10 by default, or 1,000 with `radius`."
    )
    radius: Radius | Literal["auto"] | None = Field(
        default=None, description="Every entity within this distance. `auto` has the model choose it."
    )
    exclude_known: bool = Field(default=False, description="Only answers that the known facts do not give.")
    types: Names | None = Field(default=None, description="Only entities of one of these types.")
    among: Names | None = Field(default=None, description="Only entities with one of these ids.")
    explain: bool = Field(
        default=False,
        description="For `box`, add each DNF branch's box. Otherwise, add the facts behind each answer.",
    )


def parse_json(text: bytes | str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise QueryError("too_deep", "The request is nested far too deeply.", "query") from None
        raise MalformedJSONError("invalid_json", f"This is not valid JSON in UTF-8: {error}.") from None


def parse_request(data: Any) -> QueryRequest:
    """From parsed JSON. The first fault becomes a `QueryError` that names its place."""
    try:
        return QueryRequest.model_validate(data)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    place = [step for step in fault["loc"] if step not in _TAGS]
    match fault["type"]:
        case "unknown_field":
            code, message = "unknown_field", fault["msg"]
            place.append(fault["ctx"]["field"])
        case "missing":
            code, message = "missing_field", f"The field '{place[-1]}' is required."
        case "union_tag_not_found" if isinstance(fault["input"], dict):
            code, message = _unknown_op(fault["input"].get("op"))
            place.append("op")
        case "union_tag_not_found":
            code, message = "invalid_value", "A node is an object with an 'op', or a name from 'nodes'."
        case _ if place[:1] == ["radius"]:
            code, message, place = "invalid_value", "'radius' is a number from 0 up, or \"auto\".", ["radius"]
        case "model_type":
            code, message = "invalid_value", "A request is a JSON object with a 'query'."
        case _:
            code, message = "invalid_value", f"{fault['msg']}."
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in place)
    raise QueryError(code, message, path.removeprefix(".") or None)


def _unknown_op(op: Any) -> tuple[str, str]:
    choices = f"one of {', '.join(OPS)}"
    if not isinstance(op, str):
        return "missing_field", f"A node needs an 'op': {choices}."
    hint = did_you_mean(get_close_matches(op[:100], OPS, 1)) or f" Use {choices}."
    return "unknown_op", f"No op {quoted(op)}.{hint}"
