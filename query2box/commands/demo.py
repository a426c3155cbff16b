"""`query2box demo`."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from query2box.app.listener import bind
from query2box.app.settings import Settings, variable
from query2box.model.errors import InterruptedTrainingError
from query2box.training.options import TrainOptions

WORLD = Path(__file__).parent.parent / "world"
TRAINING = TrainOptions(steps=1000, device="cpu")

_COUNTRY = {"op": "project", "relation": "in_country", "input": {"op": "entity", "id": "brussels"}}
QUESTION = {"query": {"op": "project", "relation": "uses_currency", "input": _COUNTRY}, "top_k": 3}

_INVITATION = """
Ready. Open the console at {url}

Or ask from the shell. What money do they use in Brussels?

  curl {url}/query -d '{question}'

The graph does not say what Belgium uses, so traversal finds nothing ("known_total": 0). The model
predicts the euro. The API reference is at {url}/docs. Ctrl-C stops the demo.
"""


def demo(
    host: Annotated[str, Option(envvar=variable("host"), help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, envvar=variable("port"), help="0 picks a free port.")
    ] = 8000,
) -> None:
    """Train on a small graph of world geography, and serve it."""
    bind(host, port).close()  # so that a busy port is found before training
    print("Training on world geography (GeoNames, CC BY 4.0). This takes under a minute.", file=sys.stderr)
    from query2box.app.server import serve
    from query2box.training.pipeline import train

    def invite(url: str) -> None:
        print(_INVITATION.format(url=url, question=json.dumps(QUESTION, separators=(",", ":"))), flush=True)

    with tempfile.TemporaryDirectory(prefix="query2box-demo-") as scratch:
        try:
            train(WORLD, model := Path(scratch, "world"), TRAINING)
        except InterruptedTrainingError:  # its advice to resume is no use here
            return
        serve(Settings(model=model, host=host, port=port, open=True, log_level="warning"), invite)
