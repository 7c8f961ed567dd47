"""Short, stable names for settings and data."""

import hashlib
import json


def digest(*values: object) -> str:
    """Sixteen hex digits that change whenever the JSON form of `values` does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
