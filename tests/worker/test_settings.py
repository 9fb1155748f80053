import json
import os

import pytest

from pigeonhole.worker.errors import Problem
from pigeonhole.worker.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PIGEONHOLE_")]:
        monkeypatch.delenv(name)


def test_options_beat_variables_which_beat_the_file(monkeypatch, tmp_path):
    text = 'port = 1\nhost = "a"\nsites = ["hr"]\n[limits]\npages = 7\n'
    (tmp_path / "pigeonhole.toml").write_text(text, "utf-8-sig", newline="\r\n")
    monkeypatch.setenv("PIGEONHOLE_PORT", "2")
    monkeypatch.setenv("PIGEONHOLE_HOST", "b")
    monkeypatch.setenv("PIGEONHOLE_SITES", "")
    settings = load_settings(port=3, host=None)
    assert (settings.port, settings.host, settings.sites, settings.limits.pages) == (3, "b", ("hr",), 7)


@pytest.mark.parametrize("typed", ["eng+deu", "eng, deu,", '["eng", "deu"]'])
def test_lists_as_people_type_them(monkeypatch, typed):
    monkeypatch.setenv("PIGEONHOLE_OCR_LANGUAGES", typed)
    assert load_settings().ocr_languages == ("eng", "deu")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PIGEONHOLE_PORT", "http", "PIGEONHOLE_PORT is not valid"),
        ("PIGEONHOLE_DRYRUN", "true", "did you mean PIGEONHOLE_DRY_RUN"),
        ("PIGEONHOLE_ALFRESCO_URL", "http://me:hunter2@127.0.0.1", "PIGEONHOLE_ALFRESCO_PASSWORD"),
        ("PIGEONHOLE_LIMITS", "hunter2", "JSON object"),
        ("PIGEONHOLE_LOCALE", "xx", "such as en_GB"),
        ("PIGEONHOLE_CONFIG", "missing.toml", "missing.toml"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(Problem, match=message) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_an_unknown_key_in_the_file_is_refused(tmp_path):
    (tmp_path / "pigeonhole.toml").write_text("dryrun = true")
    with pytest.raises(Problem, match="no setting 'dryrun'"):
        load_settings()


def test_settings_reach_a_child_process_whole_and_are_otherwise_masked():
    settings = Settings(alfresco_password="hunter2", folders=["/a, b"], limits={"pages": 3})
    assert Settings(**json.loads(settings.reveal())) == settings
    assert "hunter2" not in repr(settings)
