"""The one shape of every error, and the status that each kind gets."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from query2box.model.errors import MalformedJSONError, NotFoundError, QueryError, TimeLimitError, quoted

RETRY_SOON = {"Retry-After": "1"}


class Error(BaseModel):
    code: str = Field(description="For programs, such as `unknown_entity`.")
    message: str = Field(description="For people: the cause, and the mend.")
    path: str | None = Field(description="The place in the request, such as `query.input.id`.")


class ErrorReply(BaseModel):
    error: Error

    @classmethod
    def of(cls, error: QueryError) -> "ErrorReply":
        return cls(error=Error(code=error.code, message=error.message, path=error.path))


class RefusalError(Exception):
    """The service itself, and not the engine, turns a request down."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status, self.code, self.message, self.headers = status, code, message, headers

    def response(self) -> Response:
        return error_response(self.status, self.code, self.message, headers=self.headers)


def error_response(
    status: int, code: str, message: str, path: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    reply = ErrorReply(error=Error(code=code, message=message, path=path))
    return Response(reply.model_dump_json(), status, headers, "application/json")


EXPECTED_ERRORS = (RefusalError, QueryError, TimeLimitError, RequestValidationError, HTTPException)


async def explain_error(request: Request, error: Exception) -> Response:
    match error:
        case RefusalError():
            return error.response()
        case QueryError():
            status = {MalformedJSONError: 400, NotFoundError: 404}.get(type(error), 422)
            return error_response(status, error.code, error.message, error.path)
        case TimeLimitError():
            return error_response(503, "time_limit", str(error), headers=RETRY_SOON)
        case RequestValidationError():
            fault = error.errors()[0]
            return error_response(422, "invalid_value", f"{fault['msg']}.", str(fault["loc"][-1]))
        case HTTPException(status_code=405):
            message = f"This route does not take {request.method}. /docs lists the routes."
            return error_response(405, "method_not_allowed", message, headers=error.headers)
        case HTTPException():
            message = f"No route {quoted(request.scope['path'])}. /docs lists the routes."
            return error_response(404, "unknown_route", message)
    raise error
