"""Turn a decoded frame into the picture that a player would show."""

import threading
from functools import lru_cache

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorTrc
from PIL import Image

_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# Keyed by the signs of the display matrix's upper left 2 x 2 block.
_TURNS = {
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
# Values of FFmpeg's AVColorSpace. Its scaler refuses the ones that it has no matrix for.
_BT709, _BT601, _BT2020 = 1, 6, 9
_CONVERTIBLE_COLORSPACES = {0, _BT709, 4, 5, _BT601, 7, _BT2020}
_tone_mapper_lock = threading.Lock()


def to_picture(frame: av.VideoFrame, *, pixel_aspect: float, short_side: int) -> Image.Image:
    """An upright, standard-range RGB image with square pixels, shrunk to `short_side`."""
    shown_width = frame.width * pixel_aspect
    scale = min(1.0, short_side / min(shown_width, frame.height))
    width, height = max(1, round(shown_width * scale)), max(1, round(frame.height * scale))
    if frame.colorspace not in _CONVERTIBLE_COLORSPACES:
        frame.colorspace = _likely_colorspace(frame)
    if frame.color_trc in _HDR_TRANSFERS:
        with _tone_mapper_lock:
            graph = _tone_mapper(_describe(frame), frame.color_trc, width, height)
            graph.vpush(frame)
            rgb = graph.vpull()
    else:
        rgb = frame.reformat(width, height, "rgb24", interpolation="BICUBIC", threads=1)
    image = Image.fromarray(rgb.to_ndarray())
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        block = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
        signs = np.rint(block / max(np.abs(block).max(), 1))
        if (turn := _TURNS.get(tuple(signs))) is not None:
            image = image.transpose(turn)
    return image


def _likely_colorspace(frame: av.VideoFrame) -> int:
    if frame.color_trc in _HDR_TRANSFERS:
        return _BT2020
    # Players take untagged high definition for BT.709, where FFmpeg would take BT.601.
    high_definition = min(frame.width, frame.height) > 576 or max(frame.width, frame.height) >= 1280
    return _BT709 if high_definition else _BT601


def _describe(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )


# Setting one up takes seconds, and one camera's videos can all share it. The filter reads the
# transfer from each frame and sets itself up again when that changes, so it is part of the key.
@lru_cache(8)
def _tone_mapper(source: str, transfer: int, out_width: int, out_height: int) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    to_sdr = "out_transfer=bt709:out_primaries=bt709:intent=perceptual"
    graph.link_nodes(
        graph.add("buffer", source),
        graph.add("scale", f"{out_width}:{out_height}:{to_sdr}"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph
