import io
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.clips import encode, number_in, numbered_frames
from vistory.config import Sampling
from vistory.video.sampling import sample_clip

# FFmpeg's tags, each with the standard's weights of red and blue in luma.
BT709, BT601, BT2020 = (1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)
UNTAGGED, RESERVED, LIMITED, FULL, PQ, HLG = 2, 3, 1, 2, 16, 18
COLOURS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200], [20, 20, 20], [235, 235, 235]])


def picture_of(video, short_side=1000):
    return sample_clip(io.BytesIO(video), Sampling(frames=1), short_side=short_side).pictures[0]


def stripes(rgb, standard, color_range, *, bits=8, width=80, height=16, **tags):
    """A lossless video of stripes of `rgb` (0 to 1), converted by the standard's own formulas."""
    tag, red_weight, blue_weight = standard
    luma = rgb @ [red_weight, 1 - red_weight - blue_weight, blue_weight]
    chroma = [(rgb[:, 2] - luma) / (2 - 2 * blue_weight), (rgb[:, 0] - luma) / (2 - 2 * red_weight)]
    black, luma_span, chroma_span = (0, 255, 255) if color_range == FULL else (16, 219, 224)
    rows = np.array([black + luma_span * luma, *(128 + chroma_span * np.array(chroma))])
    rows = np.rint(rows * 2 ** (bits - 8)).astype(np.uint8 if bits == 8 else np.uint16)
    planes = rows.repeat(width // len(rgb), 1)[:, None].repeat(height, 1)
    pixel_format = "yuv444p" if bits == 8 else "yuv444p10le"
    frame = av.VideoFrame(width, height, pixel_format)
    for plane, values in zip(frame.planes, planes, strict=True):
        np.frombuffer(plane, values.dtype).reshape(height, -1)[:, :width] = values
    tags = {"colorspace": tag, "color_range": color_range} | tags
    options = {"qp": "0", "preset": "ultrafast"}
    return encode([frame], pix_fmt=pixel_format, options=options, **tags)


def stripe_colours(video, count):
    pixels = np.asarray(picture_of(video)).astype(int)
    return pixels[0, pixels.shape[1] // count // 2 :: pixels.shape[1] // count]


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("color_range", [LIMITED, FULL])
@pytest.mark.parametrize("standard", [BT601, BT709, BT2020])
def test_colours_follow_the_tags(standard, color_range, bits):
    video = stripes(COLOURS / 255, standard, color_range, bits=bits)
    np.testing.assert_allclose(stripe_colours(video, len(COLOURS)), COLOURS, atol=2)


@pytest.mark.parametrize("tag", [UNTAGGED, RESERVED])
@pytest.mark.parametrize(("standard", "width", "height"), [(BT601, 720, 576), (BT709, 1280, 536)])
def test_without_a_usable_tag_the_size_decides_the_colours(standard, width, height, tag):
    video = stripes(COLOURS / 255, standard, LIMITED, width=width, height=height, colorspace=tag)
    np.testing.assert_allclose(stripe_colours(video, len(COLOURS)), COLOURS, atol=2)


def pq(light):
    """SMPTE ST 2084, with 1 for the reference white of 203 cd/m2."""
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    """ARIB STD-B67, with 1 for the reference white at a signal of 75%."""
    scene = 12 * 0.265 * light
    bright = 0.17883277 * np.log(np.maximum(scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene <= 1, np.sqrt(scene) / 2, bright)


@pytest.mark.parametrize(
    ("transfer", "curve", "color_range"), [(PQ, pq, FULL), (HLG, hlg, LIMITED)]
)
def test_hdr_is_tone_mapped(transfer, curve, color_range):
    bt709_red_in_bt2020 = [0.6274, 0.0691, 0.0164]
    light = np.array([[0.0] * 3, [0.02] * 3, [1.0] * 3, [3.0] * 3, bt709_red_in_bt2020])
    tags = {"color_trc": transfer, "color_primaries": 9}
    video = stripes(curve(light), BT2020, color_range, bits=10, **tags)
    black, shadow, white, highlight, red = stripe_colours(video, len(light))
    assert black.max() <= 2
    assert 10 < shadow[0] < 55
    assert 140 < white[0] < highlight[0] - 25
    assert np.ptp(white) <= 2
    # Shown as it is stored, the red would be washed out.
    stored = curve(light[-1])
    assert red[0] > 130
    assert red[1:].max() / red[0] < 0.9 * stored[1] / stored[0]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_pictures_are_turned_and_mirrored_as_the_file_says(quarter_turns, mirrored):
    (upright,) = numbered_frames(1, first=0b0000_0001_0111)
    pixels = np.fliplr(upright.to_ndarray()) if mirrored else upright.to_ndarray()
    stored = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(pixels, -quarter_turns)))
    video = encode(
        [stored], prepare=lambda stream: stream.set_display_rotation(90 * quarter_turns, mirrored)
    )
    picture = picture_of(video)
    assert (picture.size, number_in(picture)) == ((64, 48), 0b0000_0001_0111)


@pytest.mark.parametrize(
    ("pixel_aspect", "degrees", "short_side", "size"),
    [
        (1, 0, 24, (32, 24)),
        (1, 0, 100, (64, 48)),
        (2, 0, 100, (128, 48)),
        (2, 90, 24, (24, 64)),
        (Fraction(1, 2), 0, 16, (16, 24)),
    ],
)
def test_pixels_are_made_square_and_pictures_only_shrink(pixel_aspect, degrees, short_side, size):
    video = encode(
        numbered_frames(1),
        sample_aspect_ratio=Fraction(pixel_aspect),
        prepare=lambda stream: stream.set_display_rotation(degrees),
    )
    assert picture_of(video, short_side).size == size


def test_the_size_may_change_in_the_middle():
    small = encode(numbered_frames(25, grain=30), "mpegts", max_b_frames=0)
    frames = numbered_frames(25, first=25, width=128, height=72)
    large = encode(frames, "mpegts", ticks=range(25, 50), max_b_frames=0)
    sampling = Sampling(frames=2, keyframe_tolerance=0)
    clip = sample_clip(io.BytesIO(small + large), sampling, short_side=100)
    assert [picture.size for picture in clip.pictures] == [(64, 48), (128, 72)]
    assert [number_in(picture) for picture in clip.pictures] == [12, 37]
