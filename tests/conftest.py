import sys

import pytest
from hypothesis import HealthCheck, settings

from query2box.cli import main
from query2box.training.options import TrainOptions
from query2box.training.pipeline import train
from tests.made_up import write_town

settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("quick")


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A folder with train, valid, test, labels and types files."""
    return write_town(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="session")
def model_folder(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "model"
    train(town, folder, TrainOptions(steps=250, device="cpu"))
    return folder


@pytest.fixture(scope="session")
def other_model_folder(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "other"
    train(town, folder, TrainOptions(steps=30, seed=1, device="cpu"))
    return folder


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line, in this process. Returns the exit code, the output and the log."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["query2box", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
