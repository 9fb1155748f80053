import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.fields import BILL, bill, install

pytestmark = pytest.mark.servers

FIELDS = [
    ("number", "identifier", "demo:number"),
    ("supplier", "text", ""),
    ("total", "amount", "demo:total"),
]
HEADER = "🧾 <img src=x>\n"  # markup, and a character that JavaScript counts as two
# A point in the first and in the last character of a value. Chromium drags from whole pixels only.
ENDS = """(view, value) => {
  const start = view.textContent.indexOf(value);
  return [start, start + value.length - 1].map((offset) => {
    const piece = [...view.children].find((span) => (offset -= span.textContent.length) < 0).firstChild;
    const range = new Range();
    range.setStart(piece, offset + piece.length);
    range.setEnd(piece, offset + piece.length + 1);
    const box = range.getBoundingClientRect();
    return [Math.round(box.x + box.width / 4), Math.round(box.y + box.height / 2)];
  });
}"""


def slot(page, name):
    return page.locator(f".slot[data-name={name}] .value")


def annotate(page, made, by_mouse):
    text = page.locator("#text")
    expect(page.locator("#save")).to_be_enabled()
    page.mouse.click(*text.evaluate(ENDS, made.fields["number"])[1])
    page.keyboard.press("2")
    if by_mouse:
        first, last = text.evaluate(ENDS, made.fields["supplier"])
        page.mouse.move(*first)
        page.mouse.down()
        page.mouse.move(*last, steps=2)
        page.mouse.up()
    else:
        for key in ("Escape", "ArrowDown", "ArrowDown", "Shift+End", "Enter"):
            page.keyboard.press(key)
    # The last amount is the total. It is marked wrongly first, and put right.
    for key in ("3", "Escape", "n", "Enter", "Delete"):
        page.keyboard.press(key)
    expect(slot(page, "total")).to_have_text("Not in this document")
    for key in ("p", "Enter"):
        page.keyboard.press(key)
    for name, _, _ in FIELDS:
        expect(slot(page, name)).to_have_text(made.fields[name])
    with page.expect_navigation():
        page.keyboard.press("s")


def test_annotate_train_upload_and_find_the_fields_on_the_node(site, page):
    install(site, fields=[])
    site.serve_model()
    for seed in range(5):
        text = HEADER + bill(seed).text
        site.box.upload(f"{seed}.txt", text, type=BILL, properties={"demo:number": "unknown"})
    sign_in(page, site.start(), "admin")
    page.get_by_role("link", name="Fields").click()
    page.get_by_role("link", name="Invoice").click()
    for index, (name, kind, target) in enumerate(FIELDS):
        if index:
            page.get_by_role("button", name="Add a field").click()
        page.get_by_label("Name").last.fill(name)
        page.get_by_label("Kind").last.select_option(kind)
        page.get_by_label("Fills the property").last.select_option(target)
    page.get_by_role("button", name="Save fields").click()

    page.get_by_role("link", name="Annotate").click()
    page.wait_for_url("**/annotate/**")
    for turn in range(5):
        annotate(page, bill(int(page.locator("h1").inner_text()[0])), by_mouse=turn % 2)
    expect(page.get_by_text("5 annotated")).to_be_visible()
    page.get_by_role("button", name="Train now").click()
    expect(page.get_by_text("now serves")).to_be_visible()

    new = bill(1000)
    node_id = site.box.upload("new.txt", HEADER + new.text)
    site.outcome(node_id, "proposed")
    found = json.loads(site.box.node(node_id).properties["pgh:fields"])
    assert {name: found[name]["value"] for name in found} == {
        name: str(new.values[name]) for name, _, _ in FIELDS
    }

    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator(".found mark").first).to_have_text(new.fields["number"])
    page.locator("[data-field=total]").fill("1,250.00")
    page.keyboard.press("Enter")
    site.outcome(node_id, "accepted")
    node = site.box.node(node_id)
    assert (node.type, node.properties["demo:number"], node.properties["demo:total"]) == (
        BILL,
        new.values["number"],
        1250,
    )
