"""Short, stable names for settings and data."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


def digest(*values: object) -> str:
    """Sixteen hex digits that change whenever the JSON form of `values` does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def digest_arrays(*arrays: NDArray[Any]) -> str:
    hashes = hashlib.sha256()
    for array in arrays:
        hashes.update(f"{array.dtype}{array.shape}".encode())
        hashes.update(array.tobytes())
    return hashes.hexdigest()[:16]


def digest_files(files: Iterable[Path]) -> str:
    hashes = hashlib.sha256()
    for file in files:
        with file.open("rb") as contents:
            hashes.update(hashlib.file_digest(contents, "sha256").digest())
    return hashes.hexdigest()[:40]
