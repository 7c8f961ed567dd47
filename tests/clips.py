"""Small videos, written with PyAV, whose frames show their own number."""

import io
from fractions import Fraction

import av
import numpy as np

RATE = 25
_ROWS, _COLUMNS = 3, 4
_BITS = 1 << np.arange(_ROWS * _COLUMNS).reshape(_ROWS, _COLUMNS)
_PIXEL_FORMATS = {"gif": "rgb8", "mjpeg": "yuvj420p"}
_OPTIONS = {
    "libx264": {"preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:scenecut=0:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "mpeg2video": {"sc_threshold": "1000000000"},
    "mpeg4": {"sc_threshold": "1000000000"},
}


def numbered_frames(count, *, first=0, width=64, height=48, grain=0):
    """Each number is drawn in binary, as a grid of light and dark cells. Grain adds bytes."""
    random = np.random.default_rng(0)
    for number in range(first, first + count):
        cells = np.where(number & _BITS, 200, 50)
        grey = cells.repeat(height // _ROWS, 0).repeat(width // _COLUMNS, 1)
        grey = grey + random.integers(-grain, grain + 1, grey.shape)
        yield av.VideoFrame.from_ndarray(np.dstack([grey] * 3).astype(np.uint8))


def number_in(picture):
    cells = np.asarray(picture.convert("L").reduce(_cell_size(picture)))
    return int(_BITS[cells > 125].sum())


def _cell_size(picture):
    return picture.width // _COLUMNS, picture.height // _ROWS


def encode(
    frames, container="mp4", codec="libx264", *, ticks=None, prepare=None, muxing=None, **settings
):
    """A video file's bytes.

    `ticks` are the frames' times in units of 1 / RATE, `prepare` may change the stream before it
    is written, `muxing` are options of the container, and `settings` the encoder's attributes.
    """
    frames = list(frames)
    file = io.BytesIO()
    with av.open(file, "w", format=container, container_options=muxing) as output:
        stream = output.add_stream(codec, rate=RATE, options=_OPTIONS.get(codec, {}))
        defaults = {
            "width": frames[0].width,
            "height": frames[0].height,
            "pix_fmt": _PIXEL_FORMATS.get(codec, "yuv420p"),
            "thread_count": 1,
        }
        for name, value in (defaults | settings).items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for tick, frame in zip(ticks or range(len(frames)), frames, strict=True):
            frame.pts, frame.time_base = tick, Fraction(1, RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def numbered_video(count, container="mp4", codec="libx264", *, grain=0, scale=1, **options):
    frames = numbered_frames(count, width=64 * scale, height=48 * scale, grain=grain)
    return encode(frames, container, codec, **options)


def with_silence(seconds, container, video=None):
    """A file with `seconds` of sound, and the pictures of `video` if there is one."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        sound = output.add_stream("aac", rate=8000, layout="mono")
        if video:
            with av.open(io.BytesIO(video)) as source:
                pictures = output.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.stream = pictures
                    output.mux(packet)
        samples = np.zeros((1, 8000 * seconds), np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        output.mux(sound.encode(frame))
        output.mux(sound.encode())
    return file.getvalue()
