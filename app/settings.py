"""Everything that an operator can set. Each field is also a flag of `serve`, and QUERY2BOX_<NAME>."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from query2box.model.devices import DeviceName, IndexName
from query2box.model.errors import SettingError
from query2box.model.limits import Limits


def _split_at_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


_COMMAS = BeforeValidator(_split_at_commas)
Names = Annotated[tuple[str, ...], NoDecode, _COMMAS]
Secrets = Annotated[tuple[SecretStr, ...], NoDecode, _COMMAS]


class Settings(BaseSettings, Limits, frozen=True):  # type: ignore[misc]  # BaseSettings is not frozen
    model_config = SettingsConfigDict(env_prefix="QUERY2BOX_", env_ignore_empty=True, allow_inf_nan=False)

    model: Path = Field(description="A model folder, as `train` writes it, or a link to one.")
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on; 0 picks a free one.")
    workers: int = Field(default=1, ge=1, description="Processes. Give each a core; they share the model.")
    watch: bool = Field(default=False, description="Swap in each new model that appears at the path.")
    index: IndexName = Field(default="auto", description="`flat` is exact, and slower.")
    device: DeviceName = Field(default="auto", description="`cuda` answers on a GPU; `auto` is the CPU.")

    api_keys: Secrets = Field(default=(), description="Keys that clients must send. Prefer the variable.")
    open: bool = Field(default=False, description="Serve beyond loopback without keys.")
    allowed_hosts: Names = Field(default=(), description="Host names that a keyless service answers to.")
    cors_origins: Names = Field(default=(), description="Origins whose web pages may call the service.")

    threads: int = Field(default=2, ge=1, description="Requests that each worker answers at once.")
    max_queue: int = Field(default=64, ge=0, description="Requests that may wait in each worker.")
    time_limit: float = Field(
        default=10, gt=0, le=3600, description="Seconds for one request, waits included."
    )
    max_body: int = Field(default=2**20, ge=1, description="Bytes in a request's body.")
    max_batch: int = Field(default=1000, ge=1, description="Requests in a batch.")
    max_batch_body: int = Field(default=2**24, ge=1, description="Bytes in a batch's body.")
    drain_delay: int = Field(default=0, ge=0, description="Seconds to keep taking requests after SIGTERM.")
    scratch: Path | None = Field(
        default=None, description="Where the service keeps its copy of the model; by default, TMPDIR."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="`info` logs each request."
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:  # whose own message would repeat the keys
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            given_as = "MODEL" if name == "model" else flag(name)
            raise SettingError(f"{given_as} (or {variable(name)}): {fault['msg']}.") from None

    @property
    def on_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def variable(name: str) -> str:
    return f"QUERY2BOX_{name.upper()}"
