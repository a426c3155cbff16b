import pytest

from query2box.model.engine import Engine
from tests.made_up import read_rows


@pytest.fixture(scope="module")
def engine(model_folder):
    return Engine.load(model_folder, device="cpu")


@pytest.fixture(scope="module")
def facts(town):
    return read_rows(town / "train.tsv") + read_rows(town / "valid.tsv")
