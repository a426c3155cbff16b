"""Answer multi-hop questions over an incomplete knowledge graph.

Each name is imported when it is first used, so the client and the command line do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer",
    "AsyncClient",
    "AuthenticationError",
    "Client",
    "Engine",
    "InputError",
    "Limits",
    "ModelError",
    "NotFoundError",
    "Query",
    "Query2BoxError",
    "QueryError",
    "Result",
    "ServiceError",
    "SettingError",
    "TrainingError",
    "UnavailableError",
    "all_of",
    "any_of",
    "entity",
    "train",
]

if TYPE_CHECKING:
    from query2box.api.builder import Query, all_of, any_of, entity
    from query2box.api.calls import AuthenticationError, ServiceError, UnavailableError
    from query2box.api.client import AsyncClient, Client
    from query2box.api.engine import Engine
    from query2box.api.results import Result
    from query2box.api.train import train
    from query2box.model.errors import (
        InputError,
        ModelError,
        NotFoundError,
        Query2BoxError,
        QueryError,
        SettingError,
        TrainingError,
    )
    from query2box.model.limits import Limits
    from query2box.model.replies import Answer
else:
    _HOMES = {
        **dict.fromkeys(["Query", "all_of", "any_of", "entity"], "api.builder"),
        **dict.fromkeys(["AuthenticationError", "ServiceError", "UnavailableError"], "api.calls"),
        **dict.fromkeys(["AsyncClient", "Client"], "api.client"),
        "Engine": "api.engine",
        "Result": "api.results",
        "train": "api.train",
        "Limits": "model.limits",
        "Answer": "model.replies",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'query2box' has no attribute {name!r}")
        return getattr(import_module(f"query2box.{_HOMES.get(name, 'model.errors')}"), name)

    def __dir__():
        return __all__
