"""Objects in S3, reached with the user's own AWS settings."""

import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import IO, Any, Self

from vistory.files.base import Entry, Location

_BLOCK_BYTES = 512 * 1024
_CACHED_BLOCKS = 32
_client_lock = threading.Lock()


def _client() -> Any:
    # A boto3 client may be shared between threads, but not created by several at once.
    with _client_lock:
        return _create_client()


@cache
def _create_client() -> Any:
    import boto3
    from botocore.config import Config

    config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=64)
    return boto3.Session().client("s3", config=config)


@dataclass(frozen=True)
class S3Path(Location):
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")

    def __truediv__(self, path: str) -> Self:
        return type(self)(self.bucket, self._prefix + path)

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2] or self.bucket

    @property
    def parent(self) -> Self:
        return type(self)(self.bucket, self.key.rpartition("/")[0])

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def canonical(self) -> str:
        return str(self)

    def entry(self) -> Entry | None:
        # A listing, because the answer to HEAD has no body that could name an error's cause.
        with self._request() as client:
            page = client.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1)
        found = [item for item in page.get("Contents", []) if item["Key"] == self.key]
        return _entry(self.name, found[0]) if found else None

    def walk(self, wanted: Callable[[str], bool] = bool) -> Iterator[Entry]:
        for item in self._objects():
            path = item["Key"].removeprefix(self._prefix)
            names = path.split("/")
            hidden = any(name.startswith(".") for name in names)
            # The AWS console marks a folder with an object whose key ends in a slash.
            if names[-1] and wanted(names[-1]) and not hidden:
                yield _entry(path, item)

    def read(self) -> bytes:
        return self._get()

    def open(self, size: int) -> IO[bytes]:
        return io.BufferedReader(
            _RangeReader(lambda start, end: self._get(Range=f"bytes={start}-{end - 1}"), size)
        )

    def write(self, data: bytes) -> None:
        with self._request() as client:
            client.put_object(Bucket=self.bucket, Key=self.key, Body=data)

    def delete(self) -> None:
        with self._request() as client:
            client.delete_object(Bucket=self.bucket, Key=self.key)

    def delete_folder(self) -> None:
        for item in list(self._objects()):
            S3Path(self.bucket, item["Key"]).delete()

    def arrow_filesystem(self) -> tuple[Any, str]:
        from pyarrow.fs import S3FileSystem

        with self._request() as client:
            endpoint, region = client.meta.endpoint_url, client.meta.region_name
            if endpoint.endswith(".amazonaws.com"):
                # Unlike boto3, Arrow does not follow a redirect to the bucket's region.
                endpoint, region = None, client.head_bucket(Bucket=self.bucket)["BucketRegion"]
        filesystem = S3FileSystem(endpoint_override=endpoint, region=region)
        return filesystem, str(self).removeprefix("s3://")

    def _get(self, **options: str) -> bytes:
        with self._request() as client:
            body = client.get_object(Bucket=self.bucket, Key=self.key, **options)["Body"]
            return bytes(body.read())

    def _objects(self) -> Iterator[dict[str, Any]]:
        with self._request() as client:
            paginator = client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self.bucket, Prefix=self._prefix):
                yield from page.get("Contents", [])

    @contextmanager
    def _request(self) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield _client()
        except ClientError as error:
            code, message = (error.response["Error"].get(key, "") for key in ("Code", "Message"))
            kind = FileNotFoundError if code == "NoSuchKey" else OSError
            raise kind(f"{self}: {message} ({code})") from None
        except BotoCoreError as error:
            raise OSError(f"{self}: {error}") from None


def _entry(path: str, item: dict[str, Any]) -> Entry:
    return Entry(path, item["Size"], item["ETag"].strip('"'))


class _RangeReader(io.RawIOBase):
    """Reads in blocks and keeps the recent ones, since a demuxer jumps back and forth."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._size = size
        self._position = 0
        self._block = lru_cache(_CACHED_BLOCKS)(
            lambda index: fetch(index * _BLOCK_BYTES, min((index + 1) * _BLOCK_BYTES, size))
        )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        index, start = divmod(self._position, _BLOCK_BYTES)
        data = self._block(index)[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
