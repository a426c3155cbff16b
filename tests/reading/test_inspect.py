import json
from pathlib import Path

import pytest
from typer import Typer
from typer.testing import CliRunner

from query2box.commands.inspect import inspect
from query2box.model.errors import SettingError
from tests.reading.results import refusal_of

INPUTS = Path(__file__).parent / "inputs"
READABLE = sorted(path.name for path in INPUTS.glob("[a-z]*") if not path.name.startswith("refused"))


def run(*arguments):
    app = Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", READABLE)
def test_dump_prints_the_facts_however_they_were_saved(name):
    expected = INPUTS / f"{name.split('.')[0]}.expected.tsv"
    assert run(INPUTS / name, "--dump").stdout_bytes == expected.read_bytes()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("empty.tsv", "empty"),
        ("ragged.csv", "line 3: expected 3 columns, found 4. Quote names that contain a comma."),
        ("two-columns.csv", "line 1: facts need 3 columns"),
        ("unknown-columns.csv", "--columns"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, words):
    message = refusal_of(INPUTS / f"refused.{name}")
    assert name in message
    assert words in message


def test_columns_settle_an_unknown_header():
    result = run(INPUTS / "refused.unknown-columns.csv", "--columns", "a,d,c", "--dump")
    assert result.stdout == "Ada\tknows\tBo\nBo\tknows\tCy\n"
    assert "ignored columns: id, b" in result.stderr


def test_json_has_the_counts():
    report = json.loads(run(INPUTS / "people.repeats-and-blanks.tsv", "--json").stdout)
    assert [report[key] for key in ("facts", "entities", "relations", "duplicates")] == [4, 5, 3, 5]


def test_the_report_says_how_the_file_was_read():
    text = run(INPUTS / "people.excel-europe.csv").stdout
    for words in ("semicolon", "cp1252", "head = Subject", "1 row: title", "accuracy is unmeasured"):
        assert words in text


def test_json_and_dump_exclude_each_other():
    with pytest.raises(SettingError, match="one of them"):
        run(INPUTS / "people.plain.tsv", "--json", "--dump")
