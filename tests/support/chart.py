"""Running helm on the chart."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.support.processes import tool

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "helm"
SMALLEST = yaml.safe_load((CHART / "ci/smallest-values.yaml").read_text())
PRODUCTION = yaml.safe_load((CHART / "ci/production-values.yaml").read_text())


class HelmError(Exception):
    pass


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """Never sees the user's own cluster: without a `kubeconfig`, it has none."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    result = subprocess.run(
        [tool("helm"), *arguments, *([] if values is None else ["--values", "-"])],
        input=json.dumps(values),
        env=environment | {"KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
    )
    if result.returncode or "PodSecurity" in result.stderr:
        raise HelmError(result.stderr + result.stdout)
    return result.stdout


def render(values, release="pigeonhole"):
    """The chart's resources, by "Kind/name"."""
    documents = yaml.safe_load_all(helm("template", release, CHART, "--namespace", "acs", values=values))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in documents if each}
