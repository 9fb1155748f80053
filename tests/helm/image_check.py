"""Run inside the image, with no network: it must learn from scans and classify an upload."""

import json
import os
import subprocess
import time
from urllib.request import urlopen

from pigeonhole.models.pretrained import FILES, locate
from pigeonhole.sandbox import Sandbox
from pigeonhole.sandbox.samples import sample

assert os.getuid() != 0
for model, names in FILES.items():
    for name in names:
        assert locate(model, name, os.environ["PIGEONHOLE_PRETRAINED_FOLDER"]).read_bytes()

with Sandbox() as box:
    box.load_samples(per_kind=10, kinds=("invoice", "letter"), form="png")
    os.environ.update(
        PIGEONHOLE_ALFRESCO_URL=box.url,
        PIGEONHOLE_ALFRESCO_USER="admin",
        PIGEONHOLE_ALFRESCO_PASSWORD="admin",
    )
    subprocess.run(["pigeonhole", "setup"], check=True)
    for recipe in ("auto", "svm"):  # One needs the weights, and the other NLTK's data.
        report = json.loads(subprocess.check_output(["pigeonhole", "train", "--recipe", recipe, "--json"]))
        assert not any("weights" in warning for warning in report["warnings"]), report["warnings"]

    with subprocess.Popen(["pigeonhole", "run"]) as worker:
        try:
            # Uploads from before the worker's first start are left alone, so keep sending new ones.
            nodes, deadline = [], time.monotonic() + 300
            while not (
                found := {box.node(node).properties.get("pgh:proposedType") for node in nodes} - {None}
            ):
                assert worker.poll() is None and time.monotonic() < deadline
                nodes.append(box.upload(f"{len(nodes)}.pdf", sample("invoice", 1000).scanned_pdf()))
                time.sleep(3)
            assert found == {"demo:invoice"}
            assert b"<html" in urlopen("http://127.0.0.1:8000/").read()
        finally:
            worker.terminate()
    assert worker.returncode == 0
print("The image trains, classifies and serves the console.")
