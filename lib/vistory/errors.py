"""Errors whose message is all that the user needs to see."""

from collections.abc import Collection
from itertools import islice


class UserError(Exception):
    """Something the user can put right. Shown as one message, without a traceback."""


def some_of(names: Collection[str], most: int = 5) -> str:
    """The first few names, quoted, for a message."""
    shown = ", ".join(f"'{name}'" for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
