"""Arrays that follow from a backbone's weights, kept so that most runs need not load them."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from vistory.arrays import Floats
from vistory.files import LocalPath
from vistory.hashing import digest

#: Arrays by name, and facts about them that JSON can hold.
Derived: TypeAlias = tuple[dict[str, Floats], Any]


def cached(key: object, derive: Callable[[], Derived]) -> Derived:
    path = user_cache_path("vistory") / "derived" / f"{digest(key)}.safetensors"
    with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
        return file.get_tensors(), json.loads(file.metadata()["facts"])
    arrays, facts = derive()
    arrays = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
    # A read-only home costs time, not results.
    with suppress(OSError):
        LocalPath(path).write(save(arrays, {"facts": json.dumps(facts)}))
    return arrays, facts
