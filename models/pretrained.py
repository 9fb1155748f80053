"""Pretrained weights, from a folder or the hub. They are needed for training only.

`python -m pigeonhole.models.pretrained FOLDER` fills a folder, for sites without internet.
"""

import shutil
import sys
from pathlib import Path

from .errors import WeightsUnavailable

PICTURE_MODEL = "timm/mobilenetv3_large_100.ra_in1k"
SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FILES = {PICTURE_MODEL: ["model.safetensors"], SENTENCE_MODEL: ["model.safetensors", "tokenizer.json"]}


def locate(model: str, name: str, folder: str | Path | None) -> Path:
    """One file of a model. With a `folder`, the hub is never asked; nor is it for a file already in its cache."""
    if folder is not None:
        path = Path(folder, model, name)
        if not path.is_file():
            raise WeightsUnavailable(
                f"{path} is missing; `python -m pigeonhole.models.pretrained {folder}` fetches it"
            )
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(model, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise WeightsUnavailable(
            f"{model} could not be fetched from the Hugging Face hub ({type(error).__name__})"
        ) from error


def fetch_pretrained(folder: str | Path) -> None:
    """Put every file that training may need into `folder`."""
    for model, names in FILES.items():
        Path(folder, model).mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(locate(model, name, None), Path(folder, model, name))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("Usage: python -m pigeonhole.models.pretrained FOLDER")
    try:
        fetch_pretrained(sys.argv[1])
    except (WeightsUnavailable, OSError) as problem:
        sys.exit(f"Error: {problem}")
