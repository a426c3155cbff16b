import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from query2box.model.errors import ModelError
from query2box.model.folder import load_model, save_model
from query2box.model.mapping import mapped_arrays
from tests.made_up import read_rows


@pytest.fixture
def copy(model_folder, tmp_path):
    return Path(shutil.copytree(model_folder, tmp_path / "copy"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_a_loaded_model_saves_as_the_same_bytes(model_folder, tmp_path):
    save_model(load_model(model_folder), tmp_path / "a" / "b")
    assert contents(tmp_path / "a" / "b").items() <= contents(model_folder).items()
    assert {path.stat().st_mode for path in (tmp_path / "a" / "b").iterdir()} == {
        (model_folder / "model.json").stat().st_mode
    }


def test_the_model_records_each_facts_split(model_folder, town):
    model = load_model(model_folder)
    for name, facts in (("train", model.train_graph().facts()), ("valid", model.valid_facts)):
        named = [(model.entities.ids[h], model.relations.ids[r], model.entities.ids[t]) for h, r, t in facts]
        assert sorted(named) == sorted(read_rows(town / f"{name}.tsv"))


def test_a_model_is_replaced_only_with_overwrite_and_other_files_stay(copy, other_model_folder):
    (copy / "notes.txt").write_text("mine")
    before, old, other = contents(copy), load_model(copy), load_model(other_model_folder)
    points = old.points.copy()
    with pytest.raises(ModelError, match="--overwrite"):
        save_model(other, copy)
    assert contents(copy) == before
    save_model(other, copy, overwrite=True)
    assert load_model(copy).id == other.id
    assert contents(copy).keys() == contents(other_model_folder).keys() | {"notes.txt"}
    assert np.array_equal(old.points, points)  # whoever maps the old files is not disturbed


@pytest.mark.parametrize("name", ["thesis.txt", "model.json"])
def test_a_folder_that_is_not_a_model_is_never_replaced(model_folder, tmp_path, name):
    (tmp_path / name).write_text('{"format": "layers-model"}')
    for place in (tmp_path, tmp_path / name):
        with pytest.raises(ModelError, match="not a model"):
            save_model(load_model(model_folder), place, overwrite=True)
    assert contents(tmp_path) == {name: b'{"format": "layers-model"}'}


@pytest.mark.parametrize("renames", range(7))
def test_a_write_that_fails_at_any_point_leaves_the_old_model(copy, other_model_folder, monkeypatch, renames):
    old, left = load_model(copy).id, iter(range(renames))

    def failing_replace(source, target):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", failing_replace)
    with pytest.raises(ModelError, match="No space left"):
        save_model(load_model(other_model_folder), copy, overwrite=True)
    assert load_model(copy).id == old


def test_weights_with_nan_are_never_written(model_folder, tmp_path):
    model = load_model(model_folder)
    with pytest.raises(ModelError, match="NaN"):
        save_model(
            replace(model, weights=model.weights | {"entities": model.points * np.nan}), tmp_path / "m"
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("part", ["weights", "index", "entities", "relations", "facts", "model"])
@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
def test_a_damaged_file_is_named(copy, part, harm):
    [path] = copy.glob(f"{part}*")
    data = path.read_bytes()
    path.unlink()
    if harm != "remove":
        path.write_bytes(data[:-9] if harm == "cut" else data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(ModelError, match=path.name):
        load_model(copy)


def test_edited_settings_are_noticed(copy):
    edit_manifest(copy, lambda manifest: manifest["architecture"].update(alpha=0.9))
    with pytest.raises(ModelError, match=r"model\.json is damaged"):
        load_model(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    edit_manifest(copy, lambda manifest: manifest.update(format_version=99, architecture="new"))
    with pytest.raises(ModelError, match=r"copy has format version 99.*Upgrade"):
        load_model(copy)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"No model at .*nowhere"):
        load_model(tmp_path / "nowhere")


def test_mapped_arrays_are_those_that_safetensors_reads(model_folder):
    files = list(model_folder.glob("*.safetensors"))
    assert files
    for file in files:
        ours, theirs = mapped_arrays(file), load_file(file)
        assert ours.keys() == theirs.keys()
        for name, array in theirs.items():
            np.testing.assert_array_equal(ours[name], array, strict=True)
