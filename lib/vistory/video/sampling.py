"""Choose the frames that stand for a video, and decode them."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import IO

import av
from PIL import Image

from vistory.config import Sampling
from vistory.video.picture import to_picture
from vistory.video.timeline import Timeline, UnreadableVideoError


@dataclass(frozen=True)
class Clip:
    """At least one frame, each with its true time, in order and without repeats."""

    duration_s: float
    times_s: list[float]
    pictures: list[Image.Image]
    damaged: bool


def frame_count(duration_s: float, sampling: Sampling) -> int:
    by_length = math.ceil(duration_s / sampling.seconds_per_frame)
    return sampling.frames or min(max(by_length, sampling.min_frames), sampling.max_frames)


def sample_clip(file: IO[bytes], sampling: Sampling, *, short_side: int) -> Clip:
    """One frame from the middle of each of `frame_count` equal parts of the video.

    Raises `UnreadableVideoError` for bad contents. Errors from reading `file` pass through.
    """
    if not file.read(1):
        raise UnreadableVideoError("the file is empty")
    try:
        with closing(Timeline(file)) as timeline:
            return _sample(timeline, sampling, short_side)
    except av.FFmpegError as error:
        raise UnreadableVideoError(f"not a readable video ({error.strerror})") from None


def _sample(timeline: Timeline, sampling: Sampling, short_side: int) -> Clip:
    duration_s = timeline.measure_duration_s()
    parts = frame_count(duration_s, sampling)
    part_s = duration_s / parts
    times_s: list[float] = []
    pictures = []
    for part in range(parts):
        frame = timeline.frame_near((part + 0.5) * part_s, sampling.keyframe_tolerance * part_s)
        if frame is not None and (not times_s or timeline.time_s(frame) > times_s[-1]):
            times_s.append(timeline.time_s(frame))
            pictures.append(
                to_picture(frame, pixel_aspect=timeline.pixel_aspect, short_side=short_side)
            )
    if not pictures:
        raise UnreadableVideoError("no frame could be decoded")
    return Clip(duration_s, times_s, pictures, timeline.damaged)
