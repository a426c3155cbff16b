"""The commands and programs in the docs, run in order in one shell, as a reader would paste them."""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from signal import SIGKILL

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent

PRELUDE = r"""
set -euo pipefail
query2box() { python -m query2box "$@"; }
curl() { command curl --silent --show-error --fail-with-body "$@" && echo; }
stop() { if [ -n "${service:-}" ]; then kill $service; wait $service; fi; }
start() {
    stop
    python -m query2box "$@" & service=$!
    until curl localhost:$QUERY2BOX_PORT/readyz >/dev/null 2>&1; do kill -0 $service; sleep 0.2; done
}
"""
# What a reader's second terminal, patience and network would allow. Other tests install the package.
CHANGES = {
    r"^(scripts/test|pip install) .*": "",
    r"^scripts/demo": "query2box demo",
    r"^query2box ((demo|serve)[^&#\n]*)&?": r"start \1",
    r"--minutes \d+": "--steps 600",
    r"0\.0\.0\.0": "127.0.0.1",
}


def script_of(page):
    blocks = re.findall(r"^```(sh|python|sparql)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    parts = [PRELUDE]
    for language, run in groupby(blocks, lambda block: block[0]):
        text = "".join(code for _, code in run)
        if language == "sh":
            for pattern, replacement in CHANGES.items():
                text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
        else:
            reader = "python -" if language == "python" else "curl localhost:8000/sparql --data-binary @-"
            text = f"{reader} <<'END'\n{text}END\n"
        parts.append(text)
    return "".join([*parts, "stop\n"])


def output_of(page, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    script = script_of((ROOT / page).read_text()).replace("localhost:8000", f"127.0.0.1:{port}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "QUERY2BOX_PORT": port, "no_proxy": "*"}
    with (folder / "output").open("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=folder, env=variables, stdout=output, start_new_session=True
        )
        try:
            assert shell.wait(timeout=1200) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, SIGKILL)  # a failed script leaves its service behind
    return (folder / "output").read_text()


def test_the_readme(tmp_path):
    (tmp_path / "facts.csv").write_text((ROOT / "query2box/world/train.tsv").read_text().replace("\t", ","))
    output = output_of("README.md", tmp_path)
    assert re.search(r'"answers":\[\{"id":"euro","label":"Euro","known":false', output)


def test_the_tutorial(tmp_path):
    output = output_of("docs/tutorial.md", tmp_path)
    assert re.search(r"^euro +Euro +no .*Belgium -uses_currency-> Euro \(predicted\)", output, re.MULTILINE)
    assert re.search(r'"entities":\[\{"id":"brussels"(?s:.*)^euro +Euro +yes', output, re.MULTILINE)
    assert len((tmp_path / "languages.csv").read_text().splitlines()) == 7


@pytest.mark.parametrize(
    ("page", "words"), [("docs/python.md", "Ada Lovelace"), ("docs/sparql.md", '"value":"switzerland"')]
)
def test_a_reference_page(tmp_path, page, words):
    assert words.replace(" ", "") in output_of(page, tmp_path).replace(" ", "")
