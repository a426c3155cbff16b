import shutil

import httpx
import pytest

from benchmarks.running_service import running_service
from query2box.app.application import create_app
from query2box.app.live_model import LiveModel
from query2box.app.settings import Settings


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def live_model(model_folder, tmp_path_factory):
    return LiveModel(Settings(model=model_folder), tmp_path_factory.mktemp("copies"))


@pytest.fixture
def connect(live_model, model_folder):
    """A client of a new application in this process, which is its `app`."""

    def connect(model=live_model, **settings):
        app = create_app(Settings(model=model_folder, **settings), model)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        client.app = app
        return client

    return connect


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture(scope="session")
def service(model_folder):
    """One worker, for tests that leave it as they found it."""
    with running_service(model_folder, "--threads", 1, "--max-queue", 2, "--time-limit", 120) as service:
        yield service


@pytest.fixture
def served(model_folder, tmp_path):
    """A model folder that a test may damage."""
    return shutil.copytree(model_folder, tmp_path / "served")
