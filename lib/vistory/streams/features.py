"""What extraction makes of a video."""

from dataclasses import dataclass

from vistory.arrays import Floats


@dataclass(frozen=True)
class VideoFeatures:
    video_id: str
    fingerprint: str
    #: Of the sampled pictures: copies of a file share it, whatever their names.
    content_digest: str
    duration_s: float
    frame_times_s: list[float]
    damaged: bool
    thumbnail: bytes
    #: (frames, width) for each of the recipe's columns.
    embeddings: dict[str, Floats]


@dataclass(frozen=True)
class Failure:
    video_id: str
    fingerprint: str
    reason: str
    #: The file could not be fetched, which says nothing about its contents.
    will_retry: bool
