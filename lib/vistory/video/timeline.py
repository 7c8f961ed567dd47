"""Random access, by time, to the frames of a video file."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

import av
from av.stream import Disposition

# Containers that hold their own pictures. A playlist dressed as a video would make FFmpeg open
# other files and URLs.
_OPTIONS = {
    "format_whitelist": "asf,avi,dv,flv,gif,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg,rm",
    "protocol_whitelist": "none",
}
# Where a file has no keyframe index, decoding this far is about as cheap as a blind seek.
_BLIND_SEEK_S = 10.0
_ROUNDING_S = 1e-6


class UnreadableVideoError(Exception):
    """The file's bytes hold no video that can be decoded. The message says why."""


class Timeline:
    """Decodes as little as it can to reach each time. Times count from the stream's start."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        #: Whether part of the file turned out to be missing or undecodable.
        self.damaged = False
        self._open()
        self._tick_s = float(self._stream.time_base or 0)
        self._start = self._stream.start_time or 0
        self._frames: Iterator[av.VideoFrame] | None = None
        self._current: av.VideoFrame | None = None
        self._next: av.VideoFrame | None = None
        self._target_s = 0.0

    def close(self) -> None:
        self._container.close()

    def time_s(self, frame: av.VideoFrame) -> float:
        return self._seconds(frame.best_effort_timestamp or 0)

    def measure_duration_s(self) -> float:
        """The end of the last packet. Headers only say where to look: they are often wrong."""
        promised_s = (self._stream.duration or 0) * self._tick_s
        claimed_s = promised_s or (self._container.duration or 0) / av.time_base
        for start_s in _further_back(claimed_s):
            ends = [self._end_s(packet) for packet in self._packets_from(start_s) if packet.size]
            if ends:
                self.damaged |= max(ends) < 0.95 * promised_s - 0.5
                return max(*ends, 0.0)
        raise UnreadableVideoError("the video stream has no frames")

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
        assert self._frames is not None
        while True:
            self._next = self._next or next(self._frames, None)
            if self._next is None or self.time_s(self._next) > target_s + _ROUNDING_S:
                return self._current
            self._current, self._next = self._next, None

    def _open(self) -> None:
        self._file.seek(0)
        self._container = av.open(self._file, "r", options=_OPTIONS)
        best = self._container.streams.best("video")
        if not isinstance(best, av.VideoStream) or best.disposition & Disposition.attached_pic:
            raise UnreadableVideoError("the file has no video stream")
        if best.codec_context is None:
            raise UnreadableVideoError("FFmpeg has no decoder for the video's codec")
        self._stream = best
        self.pixel_aspect = float(best.sample_aspect_ratio or 1)
        # Videos are decoded side by side instead, on as many threads as the actor has CPUs.
        best.codec_context.thread_count = 1

    def _seconds(self, timestamp: int) -> float:
        return (timestamp - self._start) * self._tick_s

    def _ticks(self, seconds: float) -> int:
        return self._start + int(seconds / self._tick_s)

    def _end_s(self, packet: "av.Packet[av.VideoStream]") -> float:
        shown = packet.pts if packet.pts is not None else packet.dts
        return self._seconds((shown or 0) + (packet.duration or 0))

    def _seeking_pays(self, time_s: float) -> bool:
        if self._current is None:
            return True
        position_s = self.time_s(self._current)
        index = self._stream.index_entries
        found = index.search_timestamp(self._ticks(time_s)) if len(index) else -1
        if found >= 0 and self._seconds(index[found].timestamp) > position_s:
            return True
        index_reaches = len(index) > 0 and index[-1].timestamp >= self._ticks(time_s)
        return not index_reaches and time_s - position_s > _BLIND_SEEK_S

    def _land_before(self, time_s: float) -> None:
        # Seeking in a file without an index can overshoot the last keyframe before the time.
        for start_s in _further_back(time_s):
            self._frames = self._decode(self._packets_from(start_s))
            self._current, self._next = next(self._frames, None), None
            if self._current is not None and self.time_s(self._current) <= time_s:
                return

    def _packets_from(self, start_s: float) -> Iterator["av.Packet[av.VideoStream]"]:
        if start_s > 0:
            try:
                self._container.seek(self._ticks(start_s), stream=self._stream)
            except av.FFmpegError:
                return
        else:
            # Not every format can seek to its very first packet.
            self._container.close()
            self._open()
        # A seek in an MPEG stream lands inside a frame, whose tail can pass for a keyframe.
        torn = start_s > 0 and self._container.format.name.startswith("mpeg")
        try:
            yield from islice(self._container.demux(self._stream), int(torn), None)
        except av.FFmpegError:
            self.damaged = True

    def _decode(self, packets: Iterator["av.Packet[av.VideoStream]"]) -> Iterator[av.VideoFrame]:
        # AVI stores no display times. They are inferred from the order of frames, so none may go.
        may_skip = self._container.format.name != "avi"
        keyframe_seen = False
        for packet in packets:
            keyframe_seen |= packet.is_keyframe
            if not (keyframe_seen and packet.size):
                continue
            unwanted = may_skip and packet.pts is not None and self._end_s(packet) < self._target_s
            self._stream.codec_context.skip_frame = "NONREF" if unwanted else "DEFAULT"
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self.damaged = True
        if keyframe_seen:
            with suppress(av.FFmpegError):
                yield from self._stream.decode(None)


def _further_back(time_s: float) -> Iterator[float]:
    """`time_s`, then ever earlier times, ending with 0."""
    step_s = 1.0
    while time_s > 0:
        yield time_s
        time_s -= step_s
        step_s *= 3
    yield 0.0
