"""Every mistake that a user can mend. The message names the place, the cause and the mend."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Query2BoxError(Exception):
    """The root of the tree. The command line prints these without a traceback."""


class InputError(Query2BoxError):
    """A file of facts, labels, types or queries cannot be read as it stands."""


class ModelError(Query2BoxError):
    """A model folder is missing, damaged or too new, or cannot be written."""


class SettingError(Query2BoxError):
    """An option has a value that cannot work here."""


class TrainingError(Query2BoxError):
    """Training could not produce a usable model."""


class InterruptedTrainingError(TrainingError):
    """The user stopped it."""


class QueryError(Query2BoxError):
    """A request cannot be answered as written. `path` is the place in it, such as `query.input.id`."""

    def __init__(self, code: str, message: str, path: str | None = None) -> None:
        super().__init__(code, message, path)
        self.code, self.message, self.path = code, message, path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class MalformedJSONError(QueryError):
    """The request is not JSON at all."""


class NotFoundError(QueryError):
    """A look-up names an entity or relation that the model lacks."""


class TimeLimitError(Query2BoxError):
    """A request ran past the time that its caller allowed."""


def attempt(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result | QueryError:
    """For batches, where a request's error takes the place of its result."""
    try:
        return work(*arguments)
    except QueryError as error:
        return error.with_traceback(None)  # which would keep the work's arrays alive


def quoted(text: str) -> str:
    """Users' text for a message: escaped, and cut short."""
    return repr(text if len(text) <= 200 else text[:200] + "...")


def did_you_mean(names: list[str]) -> str:
    """A sentence to append to a message, or nothing."""
    return f" Did you mean {' or '.join(map(quoted, names))}?" if names else ""
