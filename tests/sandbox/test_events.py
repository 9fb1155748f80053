import pytest


def last(box):
    event = box.events()[-1]
    return event["type"].removeprefix("org.alfresco.event."), event["data"].get("resourceBefore")


def test_a_json_create_has_no_bytes_until_a_later_update(box, admin):
    node = admin.post("/nodes/-shared-/children", json={"name": "a.txt", "nodeType": "cm:content"}).json()[
        "entry"
    ]
    admin.put(f"/nodes/{node['id']}/content", content=b"abc")
    created, updated = (event["data"] for event in box.events())
    assert (
        created["resource"]["content"]["sizeInBytes"]
        == updated["resourceBefore"]["content"]["sizeInBytes"]
        == 0
    )
    assert created["resource"]["primaryHierarchy"] == [box.node("-shared-").id, box.node("-root-").id]


def test_earlier_content_is_empty_or_looks_the_same(box):
    node = box.upload("a.txt", None)
    box.replace(node, b"abc")
    assert last(box)[1]["content"] == {}
    box.replace(node, b"abc")
    assert last(box)[1]["content"] == box.events()[-1]["data"]["resource"]["content"]


def test_a_write_echoes_with_only_what_changed(box, admin):
    node = box.upload("a.txt", "x", user="ann")
    admin.change(node, properties={"cm:title": "T"})
    kind, before = last(box)
    assert (kind, before["properties"], before["modifiedByUser"]["id"]) == (
        "node.Updated",
        {"cm:title": None},
        "ann",
    )
    assert before.keys() == {"@type", "properties", "aspectNames", "modifiedAt", "modifiedByUser"}


def test_extraction_and_renditions_update_a_node_but_not_its_modifier(box, admin, ann):
    ann.upload("a.pdf", b"%PDF")
    assert [event["type"][-7:] for event in box.events()] == ["Created", "Updated"]
    node = box.upload("a.txt", "x", user="ann")
    admin.post(f"/nodes/{node}/renditions", json={"id": "pdf"})
    assert len(box.events()) == 4
    assert last(box)[1]["properties"] == {"cm:lastThumbnailModification": None}
    assert box.node(node).modifier == "ann"


def test_the_life_of_a_node(box):
    folder = box.folder("f")
    node = box.upload("a.txt", "x")
    box.move(node, folder)
    assert last(box)[1]["primaryHierarchy"][0] == box.node("-shared-").id
    box.link(node, "-root-")
    assert last(box)[0] == "assoc.child.Created"
    box.restrict(node)
    assert last(box)[0] == "permission.Updated"
    box.delete(folder)
    assert box.events(node)[-1]["data"]["resource"]["primaryHierarchy"][0] == folder
    box.restore(folder)
    assert [event["type"][-7:] for event in box.events(node)[-2:]] == ["Deleted", "Created"]


def test_a_refused_request_sends_nothing(box, admin):
    assert admin.upload("a:b", b"x", relativePath="new").status_code == 422
    assert box.events() == []


@pytest.mark.parametrize(
    ("faults", "names"),
    [({}, "abc"), ({"drop": 1}, ""), ({"duplicate": 1}, "aabbcc"), ({"reorder": 1}, "bac")],
)
def test_event_faults(box, faults, names):
    heard = []
    box.on_event(lambda event: heard.append(event["data"]["resource"]["name"]))
    box.faults.drop_events(1)
    box.upload("lost", "x")
    box.faults.events(**faults)
    for name in "abc":
        box.upload(name, "x")
    box.flush_events()
    assert heard == list(names)
