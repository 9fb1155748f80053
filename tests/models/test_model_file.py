import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pigeonhole.models import ModelFileError, dump_model, load_model, save_model
from pigeonhole.models.model_file import MANIFEST, pack, unpack
from tests.support.corpus import corpus, plain, text


@pytest.fixture(scope="module")
def fitted():
    return plain().fit(*corpus({"bill": 12, "menu": 12}))


def test_saving_and_loading_changes_nothing(fitted, tmp_path):
    save_model(fitted, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.propose(text("bill", 100)) == fitted.propose(text("bill", 100))
    assert (loaded.version, loaded.report_) == (fitted.version, fitted.report_)
    assert loaded.threshold("bill", 0.9) == fitted.threshold("bill", 0.9)
    assert dump_model(loaded) == dump_model(fitted)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_type_may_have_any_name():
    texts, labels = corpus({"bill": 3, "menu": 3})
    loaded = load_model(
        dump_model(plain().fit(texts, [{"bill": "$part"}.get(name, "é/\n") for name in labels]))
    )
    assert loaded.propose(text("bill", 100)).type == "$part"


def test_every_cut_is_refused(fitted):
    content = dump_model(fitted)
    for length in np.linspace(0, len(content) - 1, 30, dtype=int):
        with pytest.raises(ModelFileError, match="cut short"):
            load_model(content[:length])


def test_a_changed_byte_is_refused_or_harmless(fitted):
    content, expected = dump_model(fitted), fitted.propose(text("bill", 100))
    places = [*np.random.default_rng(0).integers(len(content), size=50), *range(200), *range(-200, 0)]
    for place in places:
        damaged = bytearray(content)
        damaged[place] ^= 0x55
        try:
            assert load_model(bytes(damaged)).propose(text("bill", 100)) == expected
        except ModelFileError:
            continue


def archive(**parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(ModelFileError, match="upgrade Pigeonhole"):
        load_model(archive(**{MANIFEST: json.dumps({"format": 99})}))


def test_a_pickled_array_is_not_loaded():
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    manifest = json.dumps({"format": 1, "state": {"$part": "0.npy"}})
    with pytest.raises(ModelFileError):
        unpack(archive(**{MANIFEST: manifest, "0.npy": pickled.getvalue()}))


def test_other_files_are_named_for_what_they_are(tmp_path):
    with pytest.raises(ModelFileError, match="No such file"):
        load_model(tmp_path / "missing")
    with pytest.raises(ModelFileError, match="does not hold a document classifier"):
        load_model(pack({"something": "else"}))


def test_serving_imports_no_training_library(fitted, tmp_path):
    save_model(fitted, tmp_path / "model")
    script = (
        "import sys; from pigeonhole.models import load_model; load_model(sys.argv[1]).propose('total due');"
        "print(*{'sklearn', 'scipy', 'onnxruntime', 'huggingface_hub'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"]).strip() == b""
