import json
import os
import shutil

import pytest

from query2box.app.live_model import LiveModel
from query2box.app.scratch import scratch_folder
from query2box.app.settings import Settings
from query2box.model.errors import ModelError
from query2box.model.folder import read_manifest
from query2box.model.request import parse_request
from tests.app.exchanges import BODY


@pytest.fixture
def copies(tmp_path):
    (tmp_path / "copies").mkdir()
    return tmp_path / "copies"


def answers(model):
    return model.engine.answer(parse_request(BODY)).answers


def weights(folder):
    return folder / f"weights-{read_manifest(folder).id}.safetensors"


def test_a_link_that_is_moved_brings_its_model(model_folder, other_model_folder, copies, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(model_folder)
    model = LiveModel(Settings(model=link), copies)
    for folder in (other_model_folder, model_folder):
        link.unlink()
        link.symlink_to(folder)
        model.refresh()
        assert model.engine.model.id == read_manifest(folder).id
    assert len(list(copies.glob("*-*"))) == 1


def test_an_unchanged_model_is_not_loaded_again(served, copies):
    model = LiveModel(Settings(model=served), copies)
    engine = model.engine
    (served / "notes.txt").touch()
    model.refresh()
    assert model.engine is engine


def zero_in_place(folder):
    with weights(folder).open("r+b") as file:
        file.write(bytes(weights(folder).stat().st_size))


def newer_format(folder):
    (folder / "model.json").write_text('{"format_version": 99}')


DAMAGE = {
    "truncated": lambda folder: os.truncate(weights(folder), 10),
    "overwritten": zero_in_place,
    "file missing": lambda folder: weights(folder).unlink(),
    "manifest cut short": lambda folder: os.truncate(folder / "model.json", 10),
    "newer format": newer_format,
    "folder gone": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_to_the_served_files_changes_no_answer(served, copies, damage):
    model = LiveModel(Settings(model=served), copies)
    before = answers(model)
    damage(served)
    model.refresh()
    replacement = LiveModel(Settings(model=served), copies)
    assert answers(model) == answers(replacement) == before


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_bad_new_model_is_logged_once_and_a_mended_one_loads(
    served, other_model_folder, copies, damage, capsys
):
    model = LiveModel(Settings(model=served), copies)
    before = answers(model)
    shutil.copytree(other_model_folder, served, dirs_exist_ok=True)
    damage(served)
    model.refresh()
    model.refresh()
    assert answers(model) == before
    [line] = map(json.loads, capsys.readouterr().err.splitlines())
    assert line["message"] == "model rejected"
    assert str(served) in line["cause"]
    assert len(list(copies.glob("*-*"))) == 1

    shutil.copytree(other_model_folder, served, dirs_exist_ok=True)
    model.refresh()
    assert model.engine.model.id == read_manifest(other_model_folder).id


def test_workers_agree_even_if_the_path_goes_bad_between_their_looks(served, other_model_folder, copies):
    first, second = (LiveModel(Settings(model=served), copies) for _ in range(2))
    shutil.copytree(other_model_folder, served, dirs_exist_ok=True)
    first.refresh()
    shutil.rmtree(served)
    second.refresh()
    assert second.engine.model.id == read_manifest(other_model_folder).id


def test_a_bad_first_model_is_named_where_the_operator_put_it(served, copies):
    os.truncate(weights(served), 10)
    with pytest.raises(ModelError, match=f"{weights(served)} is damaged"):
        LiveModel(Settings(model=served), copies)


def test_scratch_folders_of_dead_services_are_removed_and_no_others(tmp_path):
    (tmp_path / "query2box-serve-dead/models").mkdir(parents=True)
    (tmp_path / "other/models").mkdir(parents=True)
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second, tmp_path / "other"}
    assert list(tmp_path.iterdir()) == [tmp_path / "other"]
