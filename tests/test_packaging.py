"""The wheel, and the rules between the rooms."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.test_command_line import check_the_demo

ROOT = Path(__file__).parent.parent
ROOMS = ["query2box", "app", "model", "training"]


@pytest.fixture(scope="module")
def tracked():
    listed = subprocess.check_output(["git", "ls-files", *ROOMS], cwd=ROOT, text=True).splitlines()
    return [name for name in listed if not (ROOT / name).is_symlink()]


@pytest.fixture(scope="module")
def wheel(tracked, tmp_path_factory):
    """Built from a copy, so that no earlier build's files can slip in."""
    source = tmp_path_factory.mktemp("source")
    for name in [*tracked, "pyproject.toml", "README.md", "LICENSE"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)
    return zipfile.ZipFile(next(source.glob("dist/*.whl")))


def test_the_wheel_holds_every_tracked_file_in_one_package(wheel, tracked):
    expected = {name if name.startswith("query2box/") else f"query2box/{name}" for name in tracked}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    check_the_demo([sys.executable, "-m", "query2box"], tmp_path, env=os.environ | {"PYTHONPATH": "site"})
    assert list(tmp_path.glob("site/query2box/model/__pycache__/*.nbi"))  # it was this copy that ran


@pytest.mark.parametrize(
    ("room", "banned"),
    [
        ("model", r"query2box\.(app|training|commands)|fastapi|starlette"),
        ("training", r"query2box\.(app|commands)|fastapi|starlette"),
        ("app", r"query2box\.(training|commands)"),
    ],
)
def test_rooms_import_in_one_direction_and_nothing_unpickles(room, banned):
    sources = list((ROOT / room).rglob("*.py"))
    forbidden = re.compile(rf"^\s*(from|import) ({banned}|pickle)|torch\.load", re.MULTILINE)
    assert sources
    assert not [path.name for path in sources if forbidden.search(path.read_text())]


def test_a_box_query_needs_no_torch(model_folder):
    program = (
        "import sys; from query2box import Engine, entity\n"
        "result = Engine.load(sys.argv[1]).query(entity('firm0').follow('based_in'))\n"
        "print(result.answers[0].id, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, model_folder]) == b"city0 False\n"
