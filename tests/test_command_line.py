"""The commands, as a user types them."""

import json
import re
import shlex
import signal
import subprocess
import sys

import pytest

from query2box.model.folder import load_model
from tests.made_up import write_rows


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "query2box", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in done.stdout
    assert not re.findall(r"\| +(torch|numba|numpy|faiss|pyarrow|fastapi)$", done.stderr, re.MULTILINE)


def test_train_prints_its_figures_and_evaluate_repeats_them(run, town, tmp_path):
    code, results, log = run("train", town, "--out", tmp_path / "m", "--minutes", 0.02)
    assert not code
    assert re.search(r"^mean .*\n(?s:.*)^lives_in .* (yes|no)\n(?s:.*)baseline", results, re.MULTILINE)
    assert "Next: query2box serve" in log
    assert run("evaluate", tmp_path / "m")[1] == results
    assert "--overwrite" in run("train", town, "--out", tmp_path / "m")[0]


def test_evaluate_prints_json_for_unseen_facts(run, model_folder, town):
    _, results, _ = run("evaluate", model_folder, "--facts", town / "test.tsv", "--limit", 30, "--json")
    figures = json.loads(results)
    assert list(figures["shapes"]) == ["1p", "2p", "3p", "2i", "3i", "ip", "pi", "2u", "up"]
    assert figures["mean"].keys() == {"mrr", "hits1", "hits3", "hits10", "queries"}
    assert figures["baseline"]["mean"]["mrr"] < figures["mean"]["mrr"] <= 1


def test_mistakes_get_a_message_that_names_the_place(run, model_folder, town, tmp_path):
    bad = write_rows(tmp_path / "bad.tsv", [("a", "r", "b"), ("b", "r", "c"), ("c", "r"), ("d", "r", "a")])
    out = "--out", tmp_path / "m"
    for arguments, words in [
        (("train", bad, *out), "bad.tsv, line 3"),
        (("train", tmp_path / "absent.tsv", *out), "absent.tsv"),
        (("train", town, "--out", tmp_path, "--overwrite"), "not a model"),
        (("train", town, "--out", bad / "m"), "Cannot write a model"),
        (("train", town, *out, "--resume"), "no checkpoint"),
        (("train", town, *out, "--from", tmp_path / "absent"), "No model at"),
        (("train", town, *out, "--minutes", "nan"), "above 0"),
        (("evaluate", tmp_path / "absent"), "No model at"),
        (("evaluate", model_folder, bad), "bad.tsv, line 1"),
        (("evaluate", model_folder, "--facts", town / "valid.tsv"), "known to the model"),
    ]:
        code, results, log = run(*arguments)
        assert code
        assert not results
        assert words in f"{code} {log}"
    assert [path.name for path in tmp_path.iterdir()] == ["bad.tsv"]


def test_a_model_that_learned_its_valid_facts_is_not_scored_on_them(run, town, tmp_path):
    run("train", town / "train.tsv", "--out", tmp_path / "m", "--steps", 1)
    assert load_model(tmp_path / "m").training.learned_valid
    assert (
        "not hidden" in run("evaluate", tmp_path / "m", "--facts", town / "train.tsv", "--split", "valid")[0]
    )


def check_the_demo(command, folder, **options):
    """Paste the curl command that it prints."""
    with subprocess.Popen(
        [*command, "demo", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True, **options
    ) as demo:
        try:
            curl = next(line for line in demo.stdout if "curl" in line)
            reply = json.loads(subprocess.check_output([*shlex.split(curl), "--silent", "--noproxy", "*"]))
        finally:
            demo.send_signal(signal.SIGINT)
    assert (reply["known_total"], reply["answers"][0]["id"], reply["answers"][0]["known"]) == (
        0,
        "euro",
        False,
    )
    assert demo.returncode == 0


@pytest.mark.slow
def test_the_demo_predicts_a_true_answer_that_traversal_misses(tmp_path):
    check_the_demo([sys.executable, "-m", "query2box"], tmp_path)
    assert not list(tmp_path.iterdir())
