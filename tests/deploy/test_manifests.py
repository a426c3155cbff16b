import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from query2box.app.settings import Settings, variable

ROOT = Path(__file__).parents[2]
MANIFESTS = sorted((ROOT / "docker/kubernetes").glob("*.yaml"))
VARIABLES = set(map(variable, Settings.model_fields))


def resources():
    return {item["kind"]: item for path in MANIFESTS for item in yaml.safe_load_all(path.read_text())}


@pytest.mark.slow
def test_the_kubernetes_manifests_fit_the_apis_schemas():
    from kubernetes_validate import utils

    for resource in resources().values():
        utils.validate(resource, utils.latest_version(), strict=True)


def test_the_kubernetes_resources_fit_each_other_and_the_service():
    kinds = resources()
    pod = kinds["Deployment"]["spec"]["template"]
    [container] = pod["spec"]["containers"]
    defaults = Settings(model="m")
    assert kinds["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert container["ports"] == [{"name": "http", "containerPort": defaults.port}]
    given = {entry["name"]: entry.get("value") for entry in container["env"]}
    assert given.keys() <= VARIABLES
    assert (
        pod["spec"]["terminationGracePeriodSeconds"]
        > int(given["QUERY2BOX_DRAIN_DELAY"]) + defaults.time_limit
    )


@pytest.mark.slow
def test_compose_accepts_the_compose_file():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not os.environ.get("CI") and subprocess.call(f"{' '.join(compose)} version", shell=True):
        pytest.skip("Docker Compose is not installed.")
    command = [*compose, "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    output = subprocess.check_output(command, env=os.environ | {"MODEL": "/m", "QUERY2BOX_API_KEYS": "key"})
    [service] = json.loads(output)["services"].values()
    assert service["environment"].keys() <= VARIABLES
    assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()


def test_the_cuda_lock_is_the_cpu_lock_with_faiss_gpu():
    """`docker/lock-cuda` brings it up to date."""
    cpu, cuda = (
        dict(re.findall(r"^([\w.-]+)==([\w.]+)", (ROOT / name).read_text(), re.MULTILINE))
        for name in ("requirements.lock", "docker/requirements-cuda.lock")
    )
    assert cpu.items() - cuda.items() == {("faiss-cpu", cpu["faiss-cpu"])}
    assert "faiss-gpu" in cuda
