"""`query2box serve`: one option for each field of `Settings`, so that the two cannot drift apart."""

from inspect import Parameter, Signature
from typing import Annotated, Any, get_origin

from pydantic.fields import FieldInfo
from typer import Argument, Option

from query2box.app.settings import Settings, flag, variable
from query2box.model.limits import Limits


def serve(**options: Any) -> None:
    """Answer queries over HTTP.

    Every option is also an environment variable: --api-keys is QUERY2BOX_API_KEYS.
    """
    from query2box.app import server

    server.serve(Settings(**{name: value for name, value in options.items() if value is not None}))


def _parameter(name: str, field: FieldInfo) -> Parameter:
    kind, default, metavar = field.annotation, field.default, None
    if get_origin(kind) is tuple:
        kind, default, metavar = str, None, "A,B"
    if field.is_required():
        argument = Argument(help=field.description, envvar=variable(name))
        return Parameter(name, Parameter.KEYWORD_ONLY, annotation=Annotated[kind, argument])
    names = f"{flag(name)}/{flag(f'no_{name}')}" if kind is bool else flag(name)
    panel = "Limits on a query" if name in Limits.model_fields else None
    option = Option(
        names,
        help=field.description,
        envvar=variable(name),
        show_envvar=False,
        metavar=metavar,
        rich_help_panel=panel,
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


_parameters = [_parameter(name, field) for name, field in Settings.model_fields.items()]
serve.__signature__ = Signature(_parameters)  # type: ignore[attr-defined]
serve.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}
