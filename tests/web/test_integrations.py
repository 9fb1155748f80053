"""The files for Content App and Share."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from lxml import etree
from referencing import Registry
from referencing.jsonschema import DRAFT7

from pigeonhole.connectors.alfresco.content_model import MODEL_FILE
from tests.support.console import client

INTEGRATIONS = Path(__file__).parents[2] / "integrations"
EXTENSION = INTEGRATIONS / "content-app/pigeonhole.json"
SHARE = INTEGRATIONS / "share/share-config-custom.xml"


def test_the_extension_is_valid(shared):
    schema = json.loads((shared / "alfresco/extension.schema.json").read_text())
    # The schema leaves a search form's inner keys to another, which comes with Content App's libraries.
    other = DRAFT7.create_resource({"definitions": {"search-configuration": {}}})
    validator = jsonschema.Draft7Validator(schema, registry=Registry(retrieve=lambda _: other))
    extension = json.loads(EXTENSION.read_text())
    validator.validate(extension)
    del extension["features"]["documentList"]["files"][0]["key"]
    assert not validator.is_valid(extension)


@pytest.mark.parametrize("file", [EXTENSION, SHARE], ids=lambda file: file.name)
def test_only_names_from_the_content_model_are_used(file):
    used = set(re.findall(r"pgh:\w+", file.read_text()))
    assert {"pgh:proposedType", "pgh:status"} <= used <= set(etree.parse(MODEL_FILE).xpath("//@name"))


def test_share_arranges_the_fields_that_it_shows():
    [form] = etree.parse(SHARE).xpath("/alfresco-config/config[@evaluator='aspect']/forms/form")
    assert form.xpath("field-visibility/show/@id") == form.xpath("appearance/field/@id") != []


def test_the_search_form_finds_a_proposal(console, inbox):
    inbox.add()
    [form] = json.loads(EXTENSION.read_text())["features"]["search"]
    body = {
        "query": {"query": f'PARENT:"workspace://SpacesStore/{inbox.id}"'},
        "filterQueries": form["filterQueries"],
        "facetFields": {"facets": form["facetFields"]["fields"]},
        "facetQueries": [
            {key: item[key] for key in ("query", "label")} for item in form["facetQueries"]["queries"]
        ],
    }
    url = f"{console.box.url}/alfresco/api/-default-/public/search/versions/1/search"
    facets = client(console, "ann").post(url, json=body).json()["list"]["context"]
    assert sum(item["count"] for item in facets["facetQueries"]) == 1
    assert [item["buckets"][0]["label"] for item in facets["facetsFields"]] == ["demo:invoice", "proposed"]
