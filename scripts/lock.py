"""Pin what is installed in this environment: requirements.lock to run, requirements-dev.lock to test.

pip install --upgrade --editable . --group dev && python scripts/lock.py
"""

import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def pins(requirements: list[str]) -> dict[str, str]:
    """Each package that the requirements lead to here. Only the project's own markers are kept."""
    markers = {Requirement(text).name: Requirement(text).marker for text in requirements}
    found, waiting, seen = {}, [(Requirement(text), "") for text in requirements], set()
    while waiting:
        requirement, extra = waiting.pop()
        name, marker = canonicalize_name(requirement.name), requirement.marker
        if (marker and not marker.evaluate({"extra": extra})) or (key := (name, *requirement.extras)) in seen:
            continue
        seen.add(key)
        package = distribution(name)
        version = package.version.partition("+")[0]  # torch's CPU and CUDA builds share a pin
        found[name] = f"{name}=={version}" + (f"; {markers[name]}" if markers.get(name) else "")
        waiting += [
            (Requirement(text), e) for text in package.requires or [] for e in requirement.extras or [""]
        ]
    return found


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    runtime, dev = pins(project["project"]["dependencies"]), pins(project["dependency-groups"]["dev"])
    if "triton" in dev:  # torch's CUDA build pins its own
        dev["triton"] = dev["triton"].replace(f"=={distribution('triton').version}", ">=3.5")
    dev = {name: pin for name, pin in dev.items() if name not in runtime}
    for file, locked in (("requirements.lock", runtime), ("requirements-dev.lock", dev)):
        lines = ["# Written by scripts/lock.py.", *(locked[name] for name in sorted(locked))]
        (ROOT / file).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
