from pathlib import Path

import pytest

pytest_plugins = ["tests.support.servers", "tests.support.site"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and Alfresco specifications, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared, the public data and Alfresco specifications")
    return SHARED
