"""Run inside the image, with no network: it must learn from scans with its own weights, and classify one."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from pigeonhole.sandbox.samples import sample


def pigeonhole(*arguments):
    return json.loads(subprocess.check_output(["pigeonhole", *arguments, "--json"]))


assert os.getuid() != 0
os.chdir(tempfile.mkdtemp())
for kind in ("invoice", "letter"):
    Path("data", kind).mkdir(parents=True)
    for seed in range(10):
        Path("data", kind, f"{seed}.png").write_bytes(sample(kind, seed).scan())
Path("new.pdf").write_bytes(sample("invoice", 1000).scanned_pdf())

for recipe in ("auto", "svm"):
    report = pigeonhole("train", "data", "--out", "model", "--recipe", recipe)
    assert not any("weights" in warning for warning in report["warnings"]), report["warnings"]
    assert pigeonhole("classify", "--model", "model", "new.pdf")["type"] == "invoice"
print("The image trains and classifies.")
