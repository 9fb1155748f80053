import pytest

MODEL = """<model name="ex:model" xmlns="http://www.alfresco.org/model/dictionary/1.0">
  <imports>
    <import uri="http://www.alfresco.org/model/dictionary/1.0" prefix="d"/>
    <import uri="http://www.alfresco.org/model/content/1.0" prefix="cm"/>
  </imports>
  <namespaces><namespace uri="urn:example" prefix="ex"/></namespaces>
  <types><type name="ex:bill"><title>Bill</title><parent>cm:content</parent></type></types>
  <aspects><aspect name="ex:rated"><title>Rated</title><properties>
    <property name="ex:score"><type>d:double</type></property>
    <property name="ex:grade"><type>d:text</type><constraints><constraint type="LIST">
      <parameter name="allowedValues"><list><value>A</value><value>B</value></list></parameter>
    </constraint></constraints></property>
  </properties></aspect></aspects>
</model>"""


def upload_model(client, path="Data Dictionary/Models"):
    return client.upload("m.xml", MODEL.encode(), "-root-", relativePath=path, nodeType="cm:dictionaryModel")


def activate(client, model, active=True):
    return client.change(model, properties={"cm:modelActive": active}).status_code


def test_properties_are_unknown_until_their_model_is_active(box, admin, ann):
    node, model = box.upload("a.txt", "x"), upload_model(admin).json()["entry"]["id"]
    assert admin.change(node, properties={"ex:score": 0.5}).status_code == 400
    assert admin.get("/aspects/ex:rated").status_code == 404
    assert activate(admin, model) == 200
    assert "ex:rated" in admin.change(node, properties={"ex:score": 0.5}).json()["entry"]["aspectNames"]
    assert admin.change(node, properties={"ex:grade": "F"}).status_code == 422
    assert [item["id"] for item in ann.entry("/aspects/ex:rated")["properties"]] == ["ex:score", "ex:grade"]
    assert {"cm:content", "ex:bill"} < set(ann.listed("/types", "id", where="(parentId in ('cm:content'))"))
    assert activate(admin, model, False) == 409


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("</properties>", '<property name="ex:note"><type>d:text</type></property></properties>', 200),
        ("d:double", "d:int", 409),
        ("ex:score", "ex:points", 409),
        ("ex:rated", "ex:judged", 409),
        ("cm:content<", "cm:folder<", 409),
        ("</model>", "", 422),
        ('prefix="d"', 'prefix="x"', 422),
    ],
)
def test_a_model_in_use_can_only_grow(box, admin, old, new, status):
    model = box.install_model(MODEL)
    box.upload("a.txt", "x", properties={"ex:score": 1})
    assert admin.put(f"/nodes/{model}/content", content=MODEL.replace(old, new)).status_code == status
    assert len(admin.entry("/aspects/ex:rated")["properties"]) == (3 if status == 200 else 2)
    assert (box.node(model).content == MODEL.encode()) == (status != 200)


def test_models_need_a_model_administrator(box, ann):
    assert upload_model(ann).status_code == 403
    box.grant("-root-", "ann", "Collaborator")
    model = upload_model(ann).json()["entry"]["id"]
    assert activate(ann, model) == 403
    box.add_group("GROUP_ALFRESCO_MODEL_ADMINISTRATORS", ["ann"])
    assert activate(ann, model) == 200


@pytest.mark.parametrize("box", [{"locale": "de"}], indirect=True)
def test_the_english_path_makes_a_useless_folder_in_a_german_repository(admin):
    activate(admin, upload_model(admin).json()["entry"]["id"])
    assert admin.get("/types/ex:bill").status_code == 404
    assert admin.found('PATH:"/app:company_home/app:dictionary/app:models"') == ["Modelle"]
    activate(admin, upload_model(admin, "Datenverzeichnis/Modelle").json()["entry"]["id"])
    assert admin.entry("/types/ex:bill")["model"]["namespaceUri"] == "urn:example"
