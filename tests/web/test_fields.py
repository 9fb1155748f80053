import json

import httpx
import pytest

from tests.support.console import LONG_AGO
from tests.support.fields import BILL, bill, install, serve_field_model

API = "/api/v1/fields"


@pytest.fixture
def console(site):
    """Gives a client for each user. Bea administers Pigeonhole but not Alfresco, and Rob reviews."""
    install(site)
    site.serve_model()
    for user, group in [("bea", "GROUP_a"), ("rob", "GROUP_r"), ("aud", "GROUP_u")]:
        site.box.add_user(user, groups=[group])
    groups = {"administrator_groups": ["a"], "reviewer_groups": ["r"], "auditor_groups": ["u"]}
    site.start(confidential_phrases=["top secret"], **groups)
    with httpx.Client(base_url=site.url, params={"type": BILL}, timeout=60) as client:
        yield lambda user, method, path, **more: client.request(method, path, auth=(user, user), **more)


def typed(site, name, text, **properties):
    return site.box.upload(name, text, type=BILL, properties={"demo:number": "none"} | properties)


def marked(sheet):
    return {
        name: (sheet["text"][mark["start"] : mark["end"]], mark["source"])
        for name, mark in sheet["marks"].items()
    }


def test_annotations_are_prelabelled_saved_exported_and_imported(site, console):
    made = bill(1)
    node_id = typed(site, "R&D.txt", made.text, **{"demo:total": float(made.values["total"])})
    path = f"{API}/annotations/{node_id}"
    sheet = console("rob", "GET", path).json()
    assert marked(sheet) == {"total": (made.fields["total"], "property")}
    assert {pattern for _, _, pattern in sheet["patterns"]} == {"date", "amount", "email"}
    serve_field_model(site)
    assert marked(console("rob", "GET", path).json())["number"] == (made.fields["number"], "model")

    body = {
        "reading": sheet["reading"],
        "marks": {"supplier": [0, len(made.fields["supplier"])], "date": None},
    }
    assert console("rob", "PUT", path, json=body | {"reading": "stale"}).status_code == 409
    for marks in ({"supplier": [5, 10**6]}, {"supplier": [-9, -2]}, {"colour": None}):
        assert console("rob", "PUT", path, json=body | {"marks": marks}).status_code == 422
    assert console("rob", "PUT", path, json=body).status_code == 204
    saved = marked(console("rob", "GET", path).json())
    assert saved["supplier"] == (made.fields["supplier"], "annotation")
    assert "date" not in saved

    exported = console("bea", "GET", f"{API}/export").content
    assert json.loads(exported)["keys"] == {"supplier": made.fields["supplier"], "date": ""}
    console("rob", "DELETE", path)
    assert console("bea", "GET", f"{API}/export").content == b""
    more = (
        b'{"text": "Total 5.00", "keys": {"total": "5.00"}}\n{"text": "Top secret 6", "keys": {"total": "6"}}'
    )
    assert console("bea", "POST", f"{API}/import", content=exported + more).json() == {
        "imported": 2,
        "left_out": 1,
    }
    assert marked(console("rob", "GET", path).json()) == saved
    console("bea", "DELETE", f"{API}/import")
    assert console("bea", "GET", f"{API}/export").content == exported
    refused = console("bea", "POST", f"{API}/import", content=b'{"text": "a", "keys": {"colour": "a"}}')
    assert "lacks: colour" in refused.json()["detail"]

    for user in ("bea", "rob", "aud"):
        for page in ("/fields/type", f"/fields/annotate/{node_id}"):
            assert "R&amp;D.txt" in console(user, "GET", page).text


def test_the_export_holds_nothing_that_was_struck_from_a_document(site, console):
    node_id = typed(site, "a.txt", "Acme Ltd\nPatient Ann Lee\nTotal 5.00")
    path = f"{API}/annotations/{node_id}"
    body = {"reading": console("rob", "GET", path).json()["reading"], "marks": {"supplier": [0, 8]}}
    console("rob", "PUT", path, json=body)
    site.box.replace(node_id, "Redacted\nAcme Ltd\nTotal 5.00")
    line = console("bea", "GET", f"{API}/export").json()
    assert "Ann" not in line["text"]
    assert line["entities"] == [{"start": 9, "end": 17, "label": "supplier"}]


def test_values_that_are_not_on_the_node_need_the_right_to_its_content(site, console):
    serve_field_model(site)
    old = site.box.upload("old.txt", bill(1).text, created=LONG_AGO)
    new = site.box.upload("new.txt", bill(2).text)
    assert site.look(old).fields
    site.outcome(new, "proposed")
    assert console("aud", "GET", f"/api/v1/documents/{old}").json()["fields"] is None
    assert console("aud", "GET", f"{API}/values/{old}").json()
    assert console("aud", "GET", f"/api/v1/documents/{new}").json()["fields"]


def test_a_related_types_model_helps_at_first(site, console):
    serve_field_model(site)
    other = {"params": {"type": "demo:contract"}}
    console("bea", "PUT", f"{API}/definitions", json=[{"name": "number", "kind": "identifier"}], **other)
    node_id = site.box.upload("a.txt", bill(1).text, type="demo:contract")
    sheet = console("rob", "GET", f"{API}/annotations/{node_id}", **other).json()
    assert marked(sheet) == {"number": (bill(1).fields["number"], BILL)}


def test_rights_and_roles_hold_on_every_route(site, console):
    serve_field_model(site)
    node_id = site.box.upload("merger.txt", bill(1).text)
    site.outcome(node_id, "proposed")
    path = f"{API}/annotations/{node_id}"
    body = {"reading": console("bea", "GET", path).json()["reading"], "marks": {"supplier": [0, 4]}}
    console("bea", "PUT", path, json=body)
    lists = (f"{API}/documents", f"{API}/export", "/fields/type")
    assert all(node_id in console("bea", "GET", listing).text for listing in lists)
    assert f"<mark>{bill(1).fields['total']}</mark>" in console("bea", "GET", f"/fields/panel/{node_id}").text
    line = console("bea", "GET", f"{API}/export").content

    # As for a role that reads properties but no content.
    for route in (path, f"{API}/export", f"{API}/values/{node_id}", f"/fields/panel/{node_id}"):
        site.box.faults.fail(403, method="GET", path=f"{node_id}/content")
        assert bill(1).fields["number"] not in console("bea", "GET", route).text

    site.box.restrict(node_id, {"svc": "Collaborator"})
    assert not any(node_id in console("bea", "GET", listing).text for listing in lists)
    assert console("bea", "POST", f"{API}/import", content=line).json() == {"imported": 0, "left_out": 1}
    for method, route in [
        *((method, path) for method in ("GET", "PUT", "DELETE")),
        *(("GET", f"{start}/{node_id}") for start in (f"{API}/values", "/fields/annotate", "/fields/panel")),
    ]:
        assert console("bea", method, route, json=body).status_code == 404

    assert console("aud", "PUT", path, json=body).status_code == 403
    for route in [
        "PUT definitions",
        "GET export",
        "POST import",
        "DELETE import",
        "POST training",
        "POST rollback",
        "POST models/ready-made/promote",
    ]:
        method, name = route.split()
        assert console("rob", method, f"{API}/{name}", json=[]).status_code == 403
    assert "documents" not in console("rob", "GET", f"{API}/models").json()[0]["report"]

    secret = typed(site, "b.txt", bill(2).text + "Top  Secret")
    assert "confidential phrase" in console("bea", "GET", f"{API}/annotations/{secret}").json()["detail"]
