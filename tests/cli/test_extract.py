import json

import pytest
from typer.testing import CliRunner

from pigeonhole.cli.main import app


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "letters").mkdir()
    (tmp_path / "letters/a.txt").write_text("Grüße aus Köln", encoding="utf-8")
    (tmp_path / "letters/.DS_Store").write_bytes(bytes(9))
    (tmp_path / "z.pdf").write_bytes(b"%PDF-1.7 broken")
    return tmp_path


def extract(*arguments, **options):
    return CliRunner().invoke(app, ["extract", *map(str, arguments)], **options)


def test_json_gives_a_line_for_each_file(folder):
    result = extract("--json", folder)
    good, bad = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 0
    assert (good["path"], good["text"], good["format"]) == (
        str(folder / "letters/a.txt"),
        "Grüße aus Köln",
        "text",
    )
    assert bad == {
        "path": str(folder / "z.pdf"),
        "error": "corrupt",
        "message": "The PDF file is damaged or incomplete.",
    }


def test_one_file_gives_its_text_alone(folder):
    assert extract(folder / "letters/a.txt").stdout == "Grüße aus Köln\n"


def test_text_is_printed_in_utf8_whatever_the_locale(folder):
    result = CliRunner(charset="ascii").invoke(app, ["extract", str(folder / "letters")])
    assert result.stdout_bytes == "Grüße aus Köln\n".encode()


def test_an_unreadable_file_fails_the_command_after_the_others_are_read(folder):
    result = extract(folder / "z.pdf", folder / "letters")
    assert result.exit_code == 1 and "Grüße" in result.stdout and "z.pdf: corrupt" in result.stderr


def test_mistakes_end_the_command_with_their_cause(folder):
    missing_file = extract(folder / "gone")
    assert missing_file.exit_code == 1 and "gone does not exist" in missing_file.stderr
    missing_language = extract(folder, env={"PIGEONHOLE_OCR_LANGUAGES": "eng+xyz"})
    assert missing_language.exit_code == 1 and "tesseract-ocr-xyz" in missing_language.stderr
