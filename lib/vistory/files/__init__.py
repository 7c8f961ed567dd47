"""Local paths and S3 objects behind one interface."""

import os
import re
from pathlib import Path

from vistory.errors import UserError
from vistory.files.base import Entry, Location
from vistory.files.local import LocalPath
from vistory.files.s3 import S3Path

__all__ = ["Entry", "LocalPath", "Location", "S3Path", "locate", "read_user_file"]


def locate(text: str) -> Location:
    """The place that a user's path or `s3://` URI names."""
    if not text.strip():
        raise UserError("A path is empty.")
    uri = re.fullmatch(r"([a-zA-Z][a-zA-Z0-9+]+)://([^/]*)/?(.*)", text, re.DOTALL)
    if uri is None:
        return LocalPath(_absolute(text))
    scheme, bucket, key = uri.groups()
    if scheme.lower() != "s3" or not bucket:
        raise UserError(f"'{text}' is neither a local path nor an s3://bucket/prefix URI.")
    return S3Path(bucket, key.rstrip("/"))


def _absolute(text: str) -> Path:
    # Path.expanduser would raise for a file whose name merely starts with a tilde.
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111
    # Only the disk knows where `..` leads from a link. Links after it keep their own names.
    for above in (path, *path.parents):
        if above.name == "..":
            return above.resolve() / path.relative_to(above)
    return path


def read_user_file(location: Location, role: str) -> bytes:
    try:
        return location.read()
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"The {role} {location} does not exist.") from None
    except IsADirectoryError:
        raise UserError(f"The {role} {location} is a folder, not a file.") from None
