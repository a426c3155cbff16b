"""Whole training runs: what they leave behind, however they end."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from query2box.model.engine import Engine
from query2box.model.errors import ModelError, QueryError, TrainingError
from query2box.model.folder import load_model, save_model
from query2box.model.request import parse_request
from query2box.training import checkpoint, pipeline, stages
from query2box.training.learner import BoxLearner, LinkLearner
from query2box.training.options import TrainOptions
from query2box.training.presets import Update, choose_recipe, choose_schedule
from query2box.training.schedule import Schedule
from tests.made_up import read_rows, town_facts, write_rows
from tests.strategies import entity, project


def train(graph, out, **options):
    return pipeline.train(graph, out, TrainOptions(**{"steps": 24, "device": "cpu"} | options))


def top(folder, query, **options):
    return [
        answer.id for answer in Engine.load(folder).answer(parse_request({"query": query, **options})).answers
    ]


def at_step(monkeypatch, number, action, learner=BoxLearner):
    step = learner.step
    monkeypatch.setattr(
        learner, "step", lambda self, n, pace: (n == number and action(), step(self, n, pace))[1]
    )


@pytest.fixture(scope="module")
def one_file(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("graph") / "facts.tsv", town_facts())


@pytest.fixture(scope="module")
def undisturbed(one_file, tmp_path_factory):
    return train(one_file, tmp_path_factory.mktemp("models") / "m")


def test_a_model_beats_the_baseline_and_saves_its_curves(model_folder):
    figures = load_model(model_folder).validation
    assert figures.mean.mrr > 2 * figures.baseline.mean.mrr
    curve = json.loads((model_folder / "curves.json").read_text())
    assert curve[-1]["step"] == 250
    assert curve[-1]["loss"] < curve[0]["loss"]
    lines = ElementTree.parse(model_folder / "curves.svg").findall("{*}polyline")
    assert [len(line.get("points").split()) for line in lines] == [len(curve)] * 2


def test_from_one_file_every_fact_ends_up_known_and_learned(undisturbed):
    assert undisturbed.graph.fact_count == len(town_facts())
    assert len(undisturbed.valid_facts) > 100
    assert undisturbed.training.learned_valid


def test_a_test_file_changes_nothing(town, tmp_path):
    for name in ("train", "valid", "labels", "types"):
        (tmp_path / f"{name}.tsv").write_bytes((town / f"{name}.tsv").read_bytes())
    assert train(town, tmp_path / "a", steps=3).id == train(tmp_path, tmp_path / "b", steps=3).id


def test_another_seed_gives_another_model(one_file, undisturbed, tmp_path):
    assert not np.allclose(train(one_file, tmp_path / "m", seed=1).points, undisturbed.points)


@pytest.mark.parametrize(
    ("learner", "step", "number"),
    [(LinkLearner, 5, signal.SIGINT), (BoxLearner, 9, signal.SIGINT), (BoxLearner, 25, signal.SIGTERM)],
)
def test_an_interrupted_run_is_usable_and_resumes_to_the_same_model(
    one_file, undisturbed, tmp_path, monkeypatch, learner, step, number
):
    at_step(monkeypatch, step, lambda: os.kill(os.getpid(), number), learner)
    with pytest.raises(TrainingError, match=f"step {step}.*--resume"):
        train(one_file, tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m.partial"]
    assert len(top(tmp_path / "m.partial", entity("city0"))) == 10
    with pytest.raises(ModelError, match="--resume to go on"):
        train(one_file, tmp_path / "m")
    with pytest.raises(ModelError, match="other facts"):
        train(write_rows(tmp_path / "less.tsv", town_facts()[1:]), tmp_path / "m", resume=True)
    assert train(one_file, tmp_path / "m", resume=True).id == undisturbed.id
    assert not (tmp_path / "m.partial").exists()


def test_a_full_disk_and_then_a_crash_leave_the_last_good_checkpoint(
    one_file, undisturbed, tmp_path, monkeypatch
):
    save_file, writes = checkpoint.save_file, iter([True])

    def once(tensors, path, metadata):
        if next(writes, False):
            return save_file(tensors, path, metadata)
        path.write_bytes(b"half a file")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save_file", once)
        patch.setattr(stages, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(stages, "_CHECKPOINT_SHARE", 1e9)
        at_step(patch, 6, sys.exit)
        with pytest.raises(SystemExit):
            train(one_file, tmp_path / "m")
    assert train(one_file, tmp_path / "m", resume=True).id == undisturbed.id


def test_a_loss_that_diverges_stops_the_run(town, tmp_path, monkeypatch):
    monkeypatch.setattr(
        pipeline, "choose_recipe", lambda *given: replace(choose_recipe(*given), relation_rate=1e9)
    )
    with pytest.raises(TrainingError, match="diverged at step"):
        train(town, tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_the_best_weights_are_kept(town, tmp_path, monkeypatch):
    scores, seen = iter([0.1, 0.9, 0.2, 0.3]), []

    def check(_, method):
        seen.append(method._model.entities.numpy().copy())
        return next(scores)

    monkeypatch.setattr(stages.Validator, "check", check)
    monkeypatch.setattr(
        pipeline, "choose_schedule", lambda *_: Schedule(end_step=20, fade=0.5, next_check=10)
    )
    assert np.array_equal(train(town, tmp_path / "m").points, seen[1])
    assert not np.array_equal(seen[1], seen[3])


def test_the_rate_warms_up_holds_and_falls_to_zero_by_steps_or_time():
    paces = [Schedule(end_step=1000, end_seconds=60, fade=0.5, step=step, seconds=seconds).pace
             for step, seconds in [(14, 0), (500, 30), (750, 1), (40, 45), (1000, 1), (40, 61)]]  # fmt: skip
    assert paces == [0.5, 1, 0.5, 0.5, 0, 0]


@pytest.mark.parametrize("end_step", [10**9, 1500])  # before the planned fade, and during it
def test_training_fades_out_once_validation_stops_improving(end_step):
    schedule, scores = (
        Schedule(end_step=end_step, fade=0.5, stops_early=True),
        iter([0.1, 0.2, 0.2, 0.25, 0.25, 0.24, 0.251, 0.3]),
    )
    while pace := schedule.pace:
        schedule.step += 1
        if schedule.step == schedule.next_check:
            schedule.checked(next(scores))
    assert (schedule.plateau[0], schedule.step, pace) == (965, 1351, 0)


def test_a_single_fact_trains_and_says_that_accuracy_is_unmeasured(tmp_path):
    model = train(write_rows(tmp_path / "f.tsv", [("ada", "knows", "bo")]), tmp_path / "m", steps=100)
    assert model.validation is None
    assert top(tmp_path / "m", project("knows", "@ada")) == ["bo", "ada"]
    with pytest.raises(QueryError, match="Too few facts"):
        top(tmp_path / "m", entity("ada"), radius="auto")


def test_the_paper_preset_has_the_papers_shapes(tmp_path):
    model = train(write_rows(tmp_path / "f.tsv", town_facts()[:100]), tmp_path / "m", preset="paper", steps=1)
    shapes = {name: array.shape for name, array in model.weights.items()}
    assert shapes["relations"][1:] == (2, 400)
    assert shapes["attention.hidden.weight"] == shapes["set_encoder.output.weight"] == (800, 800)
    assert shapes["attention.output.weight"] == shapes["set_decoder.output.weight"] == (400, 800)
    assert (model.architecture.alpha, model.training.queries) == (0.2, 5 * 512)


def test_from_matches_by_name_and_never_holds_out_what_was_learned(model_folder, town, tmp_path, capsys):
    old, learned = load_model(model_folder), set(read_rows(town / "train.tsv"))
    kept = [fact for fact in town_facts() if fact[0] != "007"]
    newcomers = [(f"a newcomer {n}", "works_at", f"firm{n}") for n in range(3)]  # these shift every position
    new = train(
        write_rows(tmp_path / "f.tsv", kept + newcomers), tmp_path / "m", start_from=model_folder, steps=2
    )
    held = {(new.entities.ids[h], new.relations.ids[r], new.entities.ids[t]) for h, r, t in new.valid_facts}
    assert held
    assert not held & learned
    assert new.validation.mean.mrr > 0.8 * old.validation.mean.mrr
    assert top(tmp_path / "m", project("works_at", "@a newcomer 2"), top_k=1) == ["firm2"]
    assert "3 new, 1 removed" in capsys.readouterr().err
    assert (
        new.training.removed_facts
        == len(set(read_rows(town / "valid.tsv")) - set(kept) | learned - set(kept))
        > 0
    )
    city, newcomer = map(new.entities.ids.find, ("city0", "a newcomer 0"))
    assert (new.entities.labels[city], new.entities.types_of(city)) == ("Zürich", ["city"])
    assert (new.entities.labels[newcomer], new.entities.types_of(newcomer)) == ("", [])


def test_a_small_update_keeps_its_probabilities(undisturbed, tmp_path):
    save_model(undisturbed, tmp_path / "old")
    path = write_rows(tmp_path / "f.tsv", [*town_facts(), ("person1", "knows", "person2")])
    new = train(path, tmp_path / "m", start_from=tmp_path / "old", steps=2)
    assert new.training.calibrated_on == len(undisturbed.valid_facts)
    assert new.validation.mean == undisturbed.validation.mean
    assert new.validation.measured_on == load_model(tmp_path / "old").id
    assert np.array_equal(new.calibration.beam.height, undisturbed.calibration.beam.height)
    assert top(tmp_path / "m", project("based_in", "@firm5"), radius="auto")


def test_an_update_resumes_without_its_old_model(model_folder, one_file, tmp_path, monkeypatch):
    whole = train(one_file, tmp_path / "whole", start_from=model_folder, steps=8)
    at_step(monkeypatch, 3, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(TrainingError):
        train(one_file, tmp_path / "m", start_from=model_folder, steps=8)
    assert train(one_file, tmp_path / "m", start_from=tmp_path / "gone", resume=True).id == whole.id


@pytest.mark.parametrize("can_validate", [False, True])
def test_a_small_update_is_short(model_folder, can_validate):
    model, options = load_model(model_folder), TrainOptions()
    recipe = choose_recipe(
        options, model.graph, update := Update(model.architecture, 64, 4000, new_share=0.001)
    )
    assert choose_schedule(options, recipe, model.graph, can_validate, update).end_step < 250


@pytest.mark.slow
def test_two_processes_learn_as_well_as_one(town, model_folder, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "query2box", "train", town, "--out", tmp_path / "m", "--steps", "250", "--device", "cpu"]
    subprocess.run(
        [*launch, *command], check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=600
    )
    two, one = load_model(tmp_path / "m"), load_model(model_folder)
    assert two.training.queries == one.training.queries
    assert two.id != one.id
    assert two.validation.mean.mrr == pytest.approx(one.validation.mean.mrr, abs=0.03)


@pytest.mark.slow
def test_the_run_that_compiles_the_kernels_gives_the_same_model_as_the_next(town, tmp_path):
    command = [sys.executable, "-m", "query2box", "train", town, "--steps", "30", "--device", "cpu", "--out"]
    for name in ("first", "next"):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        subprocess.run([*command, tmp_path / name], check=True, env=variables)
    assert load_model(tmp_path / "first").id == load_model(tmp_path / "next").id
