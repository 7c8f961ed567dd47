"""The compressed frames of a file's main video stream, from any time on."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import av
from av.stream import Disposition

# Containers that hold their own pictures. A playlist dressed as a video would make FFmpeg open
# other files and URLs.
_OPTIONS = {
    "format_whitelist": "asf,avi,dv,flv,gif,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg,rm",
    "protocol_whitelist": "none",
    # Made-up display times are wrong wherever frames are stored out of order.
    "fflags": "-genpts",
}
# These store a display time for some frames or for none.
_PARTLY_TIMED = {"asf", "avi", "mpeg", "mpegvideo"}
_USUAL_RATE = 25


class UnreadableVideoError(Exception):
    """The file's bytes hold no video that can be decoded. The message says why."""


class _Contents:
    """A file as FFmpeg sees it: without a name to guess from, and safe to seek anywhere in.

    A damaged header can point far outside the file, and the disk's error would pass for a failed
    read, which is worth retrying.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        self.read, self.tell = file.read, file.tell

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_CUR: self.tell(), os.SEEK_END: self._size}.get(whence, 0)
        if position < 0:
            return -errno.EINVAL
        self._file.seek(min(position, self._size))
        return position


class Packets:
    """Times are in ticks of the stream's own clock, unless their name ends in `_s`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = _Contents(file)
        #: Whether part of the file turned out to be missing.
        self.damaged = False
        self._open()
        self.tick_s = float(self.stream.time_base)
        self.frame_ticks = round(1 / float(self.stream.average_rate or _USUAL_RATE) / self.tick_s)
        self.fully_timed = self._container.format.name not in _PARTLY_TIMED
        start = self.stream.start_time
        if start is None or not self.fully_timed:
            start = next((self._time(packet) for packet in self._read()), None)
        self.start = start or 0

    def close(self) -> None:
        self._container.close()

    def ticks(self, time_s: float) -> int:
        return self.start + int(time_s / self.tick_s)

    def measure_duration_s(self) -> float:
        """The end of the last packet. Headers only say where to look: they are often wrong."""
        claimed_s = (self.stream.duration or 0) * self.tick_s
        claimed_s = claimed_s or (self._container.duration or 0) / av.time_base
        for start_s in further_back(claimed_s):
            if ends := list(self._ends(start_s)):
                duration_s = max(max(ends) - self.start, 0) * self.tick_s
                self.damaged |= self._is_cut_short(duration_s)
                return duration_s
        raise UnreadableVideoError("the video stream has no frames")

    def read_from(self, start_s: float) -> Iterator["av.Packet[av.VideoStream]"]:
        """The packets from about `start_s`; none if the file cannot seek there."""
        if not self._seek(start_s):
            return
        packets = self._read()
        if start_s > 0 and self._container.format.name.startswith("mpeg"):
            # The seek lands inside a frame, whose tail can pass for a keyframe and takes the next
            # frame's time. Times are right again from the next frame that starts a new chunk.
            next(packets, None)
            yield from next(([packet] for packet in packets if packet.pos is not None), [])
        yield from packets

    def _open(self) -> None:
        self._file.seek(0)
        try:
            self._container = av.open(self._file, "r", container_options=_OPTIONS)
        except av.ArgumentError:
            raise UnreadableVideoError("the contents are not in a supported video format") from None
        best = self._container.streams.best("video")
        if not isinstance(best, av.VideoStream) or best.disposition & Disposition.attached_pic:
            raise UnreadableVideoError("the file has no video stream")
        if best.codec_context is None:
            raise UnreadableVideoError("FFmpeg has no decoder for the video's codec")
        self.stream = best
        # Videos are decoded side by side instead, on as many threads as the actor has CPUs.
        best.codec_context.thread_count = 1

    def _seek(self, start_s: float) -> bool:
        if start_s <= 0:
            # Not every format can seek to its very first packet.
            self._container.close()
            self._open()
            return True
        try:
            self._container.seek(self.ticks(start_s), stream=self.stream)
        except av.FFmpegError:
            return False
        return True

    def _read(self) -> Iterator["av.Packet[av.VideoStream]"]:
        try:
            yield from (packet for packet in self._container.demux(self.stream) if packet.size)
        except av.FFmpegError:
            self.damaged = True

    def _time(self, packet: "av.Packet[av.VideoStream]") -> int | None:
        # Decoding times trail display times by a constant, so they span the same duration.
        times = (packet.pts, packet.dts) if self.fully_timed else (packet.dts, packet.pts)
        return next((time for time in times if time is not None), None)

    def _ends(self, start_s: float) -> Iterator[int]:
        end = None if start_s > 0 else self.start
        for packet in self.read_from(start_s):
            self.damaged |= packet.is_corrupt
            time = self._time(packet)
            time = end if time is None else time
            if time is not None and not packet.is_discard:
                end = time + (packet.duration or self.frame_ticks)
                yield end

    def _is_cut_short(self, duration_s: float) -> bool:
        if self._container.duration_estimation_method != "stream":
            return False
        if self._container.format.name == "avi":
            # FFmpeg shrinks the duration of a truncated AVI, but not its length in ticks.
            return _falls_short(duration_s, self.stream.frames * self.tick_s)
        if self.stream.duration:
            return _falls_short(duration_s, self.stream.duration * self.tick_s)
        # Matroska has one duration for all streams, and the sound may outlast the pictures.
        promised_s = (self._container.duration or 0) / av.time_base
        if not _falls_short(duration_s, promised_s):
            return False
        if not self._seek(duration_s):
            self._seek(0)
        with suppress(av.FFmpegError):
            for packet in self._container.demux():
                end = (packet.pts or 0) + (packet.duration or 0)
                if not _falls_short(end * float(packet.time_base), promised_s):
                    return False
        return True


def _falls_short(found_s: float, promised_s: float) -> bool:
    return found_s < 0.95 * promised_s - 0.5


def further_back(time_s: float) -> Iterator[float]:
    """`time_s`, then ever earlier times, ending with 0."""
    step_s = 1.0
    while time_s > 0:
        yield time_s
        time_s -= step_s
        step_s *= 3
    yield 0.0
