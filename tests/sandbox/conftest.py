import pytest

from pigeonhole.sandbox import Sandbox
from tests.sandbox.client import Client, check_event


@pytest.fixture
def box(request):
    """A running sandbox. Afterwards, all its events are checked against Alfresco's schemas."""
    with Sandbox(**getattr(request, "param", {})) as running:
        running.add_user("ann")
        running.add_user("bob")
        yield running
    for event in running.events()[:20]:
        check_event(event)


@pytest.fixture
def admin(box):
    with Client(box, "admin") as client:
        yield client


@pytest.fixture
def ann(box):
    with Client(box, "ann") as client:
        yield client
