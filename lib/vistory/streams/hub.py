"""Models in Hugging Face's layout, on the hub or in a folder, pinned to one revision."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vistory.errors import UserError
from vistory.hashing import digest_files

_WANTED_FILES = ["*.json", "*.model", "*.txt", "model*.safetensors"]
_OLDER_WEIGHTS = "pytorch_model.bin"


@dataclass(frozen=True)
class HubModel:
    #: A Hugging Face model id, or the absolute path of a folder.
    name: str
    #: The hub's commit, or a hash of the folder's files.
    revision: str
    #: A timm image classifier, or a transformers model with an image and a text tower.
    family: Literal["classifier", "clip"]

    def folder(self) -> Path:
        """Where the files are on this machine, after downloading any that are missing."""
        if Path(self.name).is_absolute():
            return Path(self.name)
        from huggingface_hub import hf_hub_download, snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        # The bar would appear even when every file is cached.
        with _explained(self.name), disable_progress_bars():
            folder = Path(
                snapshot_download(self.name, revision=self.revision, allow_patterns=_WANTED_FILES)
            )
            if not any(folder.glob("*.safetensors")):
                hf_hub_download(self.name, _OLDER_WEIGHTS, revision=self.revision)
        return folder

    def is_downloaded(self) -> bool:
        from huggingface_hub import try_to_load_from_cache

        return Path(self.name).is_absolute() or any(
            isinstance(try_to_load_from_cache(self.name, file, revision=self.revision), str)
            for file in ("model.safetensors", _OLDER_WEIGHTS)
        )


def resolve_hub_model(name: str, pinned: Mapping[str, str]) -> HubModel:
    """Identify `folder`, `owner/model` or `owner/model@revision` without loading its weights.

    `pinned` holds revisions by model id, so that an upstream commit does not outdate features.
    """
    folder = Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        config = folder / "config.json"
        if not config.is_file():
            raise UserError(f"The backbone folder {folder} has no config.json.")
        if not any(folder.glob("model*.safetensors")) and not (folder / _OLDER_WEIGHTS).exists():
            raise UserError(f"The backbone folder {folder} has no model.safetensors.")
        return HubModel(str(folder.resolve()), _hash_files(folder), _family(name, config))
    model, _, revision = name.partition("@")
    config = _fetch_config(model, revision or pinned.get(model))
    return HubModel(model, config.parent.name, _family(name, config))


def _fetch_config(model: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _explained(model):
        cached = try_to_load_from_cache(model, "config.json", revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(model, "config.json", revision=revision))


def _family(name: str, config_file: Path) -> Literal["classifier", "clip"]:
    config = json.loads(config_file.read_bytes())
    if "architecture" in config:
        return "classifier"
    if "text_config" in config and "vision_config" in config:
        return "clip"
    raise UserError(f"The backbone '{name}' is neither a timm classifier nor a CLIP-family model.")


def _hash_files(folder: Path) -> str:
    files = {file for pattern in [*_WANTED_FILES, _OLDER_WEIGHTS] for file in folder.glob(pattern)}
    return digest_files(sorted(files))


@contextmanager
def _explained(model: str) -> Iterator[None]:
    from huggingface_hub.errors import EntryNotFoundError

    try:
        yield
    except (OSError, ValueError, EntryNotFoundError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"Cannot get the backbone '{model}' from Hugging Face: {cause}") from None
