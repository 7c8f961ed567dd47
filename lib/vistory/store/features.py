"""Per-frame embeddings in Parquet parts. A finished part is its own commit record."""

import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

import numpy as np
import pyarrow as pa

from vistory.arrays import Floats
from vistory.files import Entry, Location
from vistory.store.formats import read_table, write_json, write_table
from vistory.streams.features import VideoFeatures
from vistory.streams.recipe import Recipe

_PART_NAME = re.compile(r"part-[0-9a-f]{32}\.parquet")
_READERS = 16
_FACTS = pa.schema(
    {
        "video_id": pa.string(),
        "fingerprint": pa.string(),
        "content_digest": pa.string(),
        "duration_s": pa.float64(),
        "frame_times_s": pa.list_(pa.float64()),
        "damaged": pa.bool_(),
        "thumbnail": pa.binary(),
    }
)
_T = TypeVar("_T")
_R = TypeVar("_R")


@dataclass(frozen=True, slots=True)
class StoredVideo:
    """Where a video's row is, and which version of the file it describes."""

    video_id: str
    fingerprint: str
    content_digest: str
    damaged: bool
    part: Entry
    row: int


class FeatureStore:
    """The features of one recipe."""

    def __init__(self, features_root: Location, recipe: Recipe) -> None:
        self.folder = features_root / recipe.id
        self.recipe = recipe

    def describe_recipe(self) -> None:
        # Parquet readers pass over names that start with an underscore.
        write_json(self.folder / "_recipe.json", self.recipe.describe())

    def add(self, videos: Sequence[VideoFeatures]) -> None:
        facts = {name: [getattr(video, name) for video in videos] for name in _FACTS.names}
        table = pa.table(facts, schema=_FACTS)
        offsets = np.cumsum([0, *(len(video.frame_times_s) for video in videos)], dtype=np.int32)
        for name in self.recipe.columns:
            frames = np.concatenate([video.embeddings[name] for video in videos], dtype=np.float16)
            means = np.stack([video.embeddings[name].mean(axis=0) for video in videos])
            per_frame = pa.ListArray.from_arrays(offsets, _as_rows(frames))
            table = table.append_column(f"{name}_embeddings", per_frame)
            table = table.append_column(f"{name}_mean", _as_rows(means))
        write_table(self.folder / f"part-{uuid.uuid4().hex}.parquet", table)

    def index(self) -> list[StoredVideo]:
        """Every stored row, without its embeddings."""

        def rows_of(part: Entry) -> list[StoredVideo]:
            table = self._read(part, ["video_id", "fingerprint", "content_digest", "damaged"])
            return [StoredVideo(**it, part=part, row=n) for n, it in enumerate(table.to_pylist())]

        parts = self.folder.walk(lambda name: _PART_NAME.fullmatch(name) is not None)
        ordered = sorted((part for part in parts if "/" not in part.path), key=lambda it: it.path)
        return [row for rows in _in_parallel(rows_of, ordered) for row in rows]

    def drop_stale_rows(self, index: Sequence[StoredVideo], listed: Mapping[str, Entry]) -> bool:
        """Remove repeats, and rows of files since replaced. Rows of vanished videos stay.

        Returns whether anything was removed, which outdates `index`.
        """
        seen: set[str] = set()
        changed = False
        for part, group in groupby(index, key=lambda video: video.part):
            keep = []
            for video in group:
                entry = listed.get(video.video_id)
                replaced = entry is not None and entry.fingerprint != video.fingerprint
                repeated = f"{video.fingerprint}/{video.video_id}" in seen
                seen.add(f"{video.fingerprint}/{video.video_id}")
                keep.append(not (replaced or repeated))
            if not any(keep):
                (self.folder / part.path).delete()
            elif not all(keep):
                write_table(self.folder / part.path, self._read(part, None).filter(keep))
            changed |= not all(keep)
        return changed

    def mean_embeddings(self, videos: Sequence[StoredVideo]) -> dict[str, Floats]:
        """(videos, width) for each stream, in the order given. No per-frame data is read."""
        means: dict[str, Floats] = {}
        for wanted, table in self._rows_of(videos, "mean"):
            for name in self.recipe.columns:
                values = table[f"{name}_mean"].combine_chunks().flatten().to_numpy()
                if name not in means:
                    means[name] = np.empty((len(videos), len(values) // len(wanted)), np.float32)
                means[name][wanted] = values.reshape(len(wanted), -1)
        return {stream: means[self.recipe.column_of(stream)] for stream in self.recipe.backbones}

    def frame_embeddings(self, videos: Sequence[StoredVideo]) -> dict[str, list[Floats]]:
        """For each stream, every video's (frames, width), in the order given."""
        found: dict[str, dict[int, Floats]] = {name: {} for name in self.recipe.columns}
        for wanted, table in self._rows_of(videos, "embeddings"):
            for name, by_position in found.items():
                column = table[f"{name}_embeddings"].combine_chunks()
                frames = column.flatten()
                values = frames.flatten().to_numpy().astype(np.float32).reshape(len(frames), -1)
                ends = column.value_lengths().to_numpy().cumsum()
                by_position.update(zip(wanted, np.split(values, ends[:-1]), strict=True))
        return {
            stream: [found[self.recipe.column_of(stream)][it] for it in range(len(videos))]
            for stream in self.recipe.backbones
        }

    def _rows_of(
        self, videos: Sequence[StoredVideo], kind: str
    ) -> Iterator[tuple[list[int], pa.Table]]:
        """Part by part: positions in `videos`, and those videos' columns of that kind."""
        positions: dict[Entry, list[int]] = {}
        for position, video in enumerate(videos):
            positions.setdefault(video.part, []).append(position)

        def read(part: Entry) -> pa.Table:
            table = self._read(part, [f"{name}_{kind}" for name in self.recipe.columns])
            return table.take([videos[position].row for position in positions[part]])

        return zip(positions.values(), _in_parallel(read, list(positions)), strict=True)

    def _read(self, part: Entry, columns: Sequence[str] | None) -> pa.Table:
        return read_table(self.folder / part.path, columns, part.size)


def _as_rows(matrix: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def _in_parallel(function: Callable[[_T], _R], items: Sequence[_T]) -> Iterator[_R]:
    with ThreadPoolExecutor(_READERS) as pool:
        yield from pool.map(function, items)
