"""Load from wrk (`apt install wrk`) on a server at 127.0.0.1."""

import json
import subprocess
import tempfile
from typing import Any, NamedTuple

# wrk is scripted in Lua. This posts the lines of a file in turn, and prints the figures.
_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  print(latency:percentile(50), latency:percentile(99), summary.requests, summary.duration,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""


class Load(NamedTuple):
    median: float  # milliseconds
    p99: float
    rate: float  # requests a second


def wrk(port: int, path: str, bodies: list[Any], connections: int, seconds: int) -> Load:
    """Each connection asks again as soon as it has a reply. Any failed request is an error."""
    with tempfile.NamedTemporaryFile("w") as script, tempfile.NamedTemporaryFile("w") as lines:
        print(_SCRIPT, file=script, flush=True)
        print(*map(json.dumps, bodies), sep="\n", file=lines, flush=True)
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout", "60", "-s", script.name]
        command = ["wrk", *options, f"http://127.0.0.1:{port}{path}", "--", lines.name]
        report = subprocess.check_output(command, text=True)
    median, p99, requests, microseconds, errors = map(float, report.splitlines()[-1].split())
    if errors or not requests:
        raise RuntimeError(f"Requests to {path} failed:\n{report}")
    return Load(median / 1000, p99 / 1000, 1e6 * requests / microseconds)
