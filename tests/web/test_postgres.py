"""The console's own queries on PostgreSQL."""

import pytest

from tests.support.console import Inbox, add_people, signed_in

pytestmark = pytest.mark.servers


@pytest.fixture
def database_url(postgres_url):
    return postgres_url


def test_lists_filters_cursors_and_totals(site):
    add_people(site.box)
    site.serve_model()
    inbox = Inbox(site.start())
    nodes = {inbox.add(name=f"Überweisung 100%_{number}.txt") for number in range(3)}
    boss = signed_in(site, "boss")
    for route, filters in [
        ("GET /api/v1/documents", {"q": "überweisung 100%_", "status": "proposed"}),
        ("GET /api/v1/documents", {"q": "WEISUNG 100%_", "status": "proposed"}),
        ("GET /api/v1/review", {"folder": inbox.path.lower(), "min_confidence": 0.1}),
        ("POST /api/v1/review/next", {"order": "surest", "type": "demo:invoice"}),
    ]:
        found, cursor = [], ""
        while cursor is not None:
            page = boss.request(*route.split(), params=filters | {"limit": 2, "after": cursor}).json()
            found, cursor = found + [document["id"] for document in page["documents"]], page["next"]
        assert sorted(found) == sorted(nodes), route
    site.decide(decided := nodes.pop(), "demo:invoice")
    site.outcome(decided, "accepted")
    overview = boss.get("/api/v1/overview").json()
    assert (overview["to_review"], overview["last_30_days"]["agreement"]) == (2, 1)
    assert boss.get("/api/v1/start/labelled").json()["documents"] == {"demo:invoice": 1}
    assert boss.get("/api/v1/start/groups").json()["groups"] == []
