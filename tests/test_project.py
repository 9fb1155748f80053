"""Rules about the project as a whole."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from scripts.settings_page import page

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "extraction": set(),
    "models": {"extraction"},
    "connectors": set(),
    "worker": {"extraction", "models", "connectors"},
    "web": {"worker", "extraction", "models", "connectors"},
    "cli": {"web", "worker", "extraction", "models", "connectors", "sandbox"},
    "sandbox": set(),
}


def our_folders_imported_by(file):
    package = ".".join(("pigeonhole", *file.relative_to(ROOT).parent.parts))
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("pigeonhole."))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_follow_the_layers(folder):
    imported = {name for file in (ROOT / folder).rglob("*.py") for name in our_folders_imported_by(file)}
    assert folder in imported
    assert imported - {folder} <= MAY_IMPORT[folder]


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, pigeonhole.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "sqlalchemy", "httpx", "pydantic", "PIL", "fastapi"}.intersection(loaded)


def test_the_configuration_page_is_current():
    assert (ROOT / "docs/configuration.md").read_text() == page(), "run `make docs`"


@pytest.mark.parametrize(
    "file", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda file: file.name
)
def test_links_lead_somewhere(file):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", file.read_text())
    assert [target for target in targets if not (file.parent / target).exists()] == []
