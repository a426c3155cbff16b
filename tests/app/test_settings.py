import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from query2box.app import server
from query2box.app.settings import Settings, flag, variable
from query2box.cli import cli
from query2box.model.errors import ModelError, SettingError

VALUES = {
    "host": "::1",
    "index": "flat",
    "device": "cpu",
    "api_keys": "a,b",
    "allowed_hosts": "a.example,b.example",
    "cors_origins": "https://a.example",
    "scratch": "elsewhere",
    "log_level": "error",
}
OPTIONS = [name for name in Settings.model_fields if name != "model"]


@pytest.fixture
def parse(monkeypatch):
    def parse(*arguments, **variables):
        received = []
        monkeypatch.setattr(server, "serve", received.append)
        CliRunner().invoke(cli, ["serve", *arguments], env=variables, catch_exceptions=False)
        return received[0]

    return parse


@pytest.mark.parametrize("name", OPTIONS)
def test_every_setting_is_a_flag_and_a_variable(parse, name):
    default = getattr(parse("m"), name)
    value = "true" if default is False else VALUES.get(name, "7")
    by_flag = parse("m", flag(name)) if default is False else parse("m", flag(name), value)
    assert getattr(by_flag, name) != default
    assert by_flag == parse(QUERY2BOX_MODEL="m", **{variable(name): value})


def test_a_flag_beats_its_variable(parse):
    settings = parse("m", "--port", "1", "--no-watch", QUERY2BOX_PORT="2", QUERY2BOX_WATCH="true")
    assert (settings.port, settings.watch) == (1, False)


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/service.md").read_text()
    assert set(re.findall(r"^\| `(--[a-z-]+)`", manual, re.MULTILINE)) == set(map(flag, OPTIONS))


def test_a_bad_value_is_named_and_keys_are_not():
    with pytest.raises(SettingError, match=r"--workers \(or QUERY2BOX_WORKERS\)") as raised:
        Settings(model="m", workers=0, api_keys="secret")
    assert "secret" not in str(raised.value) + repr(Settings(model="m", api_keys="secret"))


@pytest.mark.parametrize("keys", ["", " , "])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_it_will_not_start_beyond_loopback_without_keys(model_folder, host, keys):
    with pytest.raises(SettingError, match="QUERY2BOX_API_KEYS"):
        server.serve(Settings(model=model_folder, host=host, api_keys=keys))


def test_a_missing_model_is_the_first_complaint(tmp_path):
    with pytest.raises(ModelError, match=f"No model at {tmp_path}"):
        server.serve(Settings(model=tmp_path, host="0.0.0.0"))


def test_a_busy_port_is_named(model_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SettingError, match=f"Port {port} on 127.0.0.1 is in use"):
            server.serve(Settings(model=model_folder, port=port, workers=2))


def test_neither_help_nor_the_supervisor_imports_anything_heavy():
    code = "import sys, query2box.cli, query2box.app.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numba", "faiss", "fastapi"} & set(modules)
