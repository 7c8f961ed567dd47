"""Random access, by time, to the frames of a video file."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import av

from vistory.video.packets import Packets, UnreadableVideoError, further_back

__all__ = ["Timeline", "UnreadableVideoError"]

# Where a file has no keyframe index, decoding this far is about as cheap as a blind seek.
_BLIND_SEEK_S = 10.0
_ROUNDING_S = 1e-6


class Timeline:
    """Decodes as little as it can to reach each time. Times count from the first frame."""

    def __init__(self, file: IO[bytes]) -> None:
        self._packets = Packets(file)
        self.pixel_aspect = float(self._packets.stream.sample_aspect_ratio or 1)
        self._undecodable = False
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._current: av.VideoFrame | None = None
        self._next: av.VideoFrame | None = None
        self._target_s = 0.0
        self._start = self._packets.start
        if not self._packets.fully_timed and (first := next(self._frames_from(0), None)):
            # Inferred times are all late by the number of frames that the decoder holds back.
            self._start = first.pts or 0

    @property
    def damaged(self) -> bool:
        """Whether part of the file turned out to be missing or undecodable."""
        return self._undecodable or self._packets.damaged

    def close(self) -> None:
        # The generator refers back to this object, which would keep its frames in memory.
        self._frames = iter(())
        self._packets.close()

    def time_s(self, frame: av.VideoFrame) -> float:
        return self._seconds(frame.pts or 0)

    def measure_duration_s(self) -> float:
        return self._packets.measure_duration_s()

    def frame_near(self, target_s: float, tolerance_s: float) -> av.VideoFrame | None:
        """A keyframe within the tolerance, else the frame on screen at `target_s`.

        Targets must not decrease from call to call.
        """
        self._target_s = target_s
        latest_s = target_s + tolerance_s
        if self._seeking_pays(latest_s):
            self._land_before(latest_s)
            if self._current is None or self.time_s(self._current) >= target_s - tolerance_s:
                return self._current
        while True:
            self._next = self._next or next(self._frames, None)
            if self._next is None or self.time_s(self._next) > target_s + _ROUNDING_S:
                return self._current
            self._current, self._next = self._next, None

    def _seconds(self, timestamp: int) -> float:
        return (timestamp - self._start) * self._packets.tick_s

    def _seeking_pays(self, time_s: float) -> bool:
        if self._current is None:
            return True
        position_s = self.time_s(self._current)
        index, ticks = self._packets.stream.index_entries, self._packets.ticks(time_s)
        found = index.search_timestamp(ticks) if len(index) else -1
        if found >= 0 and self._seconds(index[found].timestamp) > position_s:
            return True
        index_reaches = len(index) > 0 and index[-1].timestamp >= ticks
        return not index_reaches and time_s - position_s > _BLIND_SEEK_S

    def _land_before(self, time_s: float) -> None:
        # Seeking in a file without an index can overshoot the last keyframe before the time.
        for start_s in further_back(time_s):
            self._frames = self._frames_from(start_s)
            self._current, self._next = next(self._frames, None), None
            if self._current is not None and self.time_s(self._current) <= time_s + _ROUNDING_S:
                return

    def _frames_from(self, start_s: float) -> Iterator[av.VideoFrame]:
        """Frames with their time in `pts`. One that has none follows on from the one before."""
        expected = None if start_s > 0 else self._start
        for frame in self._decode(start_s):
            stored = frame.best_effort_timestamp
            frame.pts = expected if stored is None else stored
            if frame.pts is not None:
                expected = frame.pts + self._packets.frame_ticks
                yield frame

    def _decode(self, start_s: float) -> Iterator[av.VideoFrame]:
        keyframe_seen = False
        reached_s = -math.inf
        for packet in self._packets.read_from(start_s):
            keyframe_seen |= packet.is_keyframe
            if not keyframe_seen:
                continue
            # A frame can go once a later one is known to be due by the target, as its stated
            # duration may be too short. Where times are inferred from the order, none can go.
            replaced = False
            if self._packets.fully_timed and packet.pts is not None:
                shown_s = self._seconds(packet.pts)
                replaced = shown_s < reached_s
                if shown_s <= self._target_s:
                    reached_s = max(reached_s, shown_s)
            stream = self._packets.stream
            stream.codec_context.skip_frame = "NONREF" if replaced else "DEFAULT"
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                self._undecodable = True
        if keyframe_seen:
            with suppress(av.FFmpegError):
                yield from self._packets.stream.decode(None)
