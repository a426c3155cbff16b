"""The JSON of a reply."""

from pydantic_core import to_json


def as_json(reply: object) -> bytes:
    """JSON has no infinity, which a distance could overflow to."""
    return to_json(reply, inf_nan_mode="null")
