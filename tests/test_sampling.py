import io
from itertools import accumulate

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.clips import RATE, number_in, numbered_video, with_silence
from vistory.config import Sampling
from vistory.files import S3Path
from vistory.video.packets import Packets
from vistory.video.sampling import frame_count, sample_clip
from vistory.video.timeline import UnreadableVideoError

# Container, codec and the number of B-frames in a row.
FORMATS = [
    ("mp4", "libx264", 3),
    ("mp4", "libx265", 3),
    ("matroska", "libx264", 3),
    ("webm", "libvpx-vp9", 0),
    ("mov", "mjpeg", 0),
    ("avi", "mpeg4", 2),
    ("avi", "libx264", 3),
    ("mpegts", "libx264", 3),
    ("mpegts", "mpeg2video", 2),
    ("mpeg2video", "mpeg2video", 2),
    ("flv", "libx264", 3),
    ("gif", "gif", 0),
]


def sample(video, frames=8, tolerance=0.4):
    file = io.BytesIO(video) if isinstance(video, bytes) else video
    return sample_clip(file, Sampling(frames=frames, keyframe_tolerance=tolerance), short_side=999)


def numbers(clip):
    return [number_in(picture) for picture in clip.pictures]


def assert_true_to_a_plain_decode(clip, video):
    with av.open(io.BytesIO(video)) as container:
        frames = list(container.decode(video=0))
    for time_s, picture in zip(clip.times_s, clip.pictures, strict=True):
        assert time_s * RATE == pytest.approx(number_in(picture))
        plain = frames[number_in(picture)].to_ndarray(format="rgb24", interpolation="BICUBIC")
        np.testing.assert_array_equal(picture, plain)
    assert clip.duration_s == pytest.approx(len(frames) / RATE)
    assert not clip.damaged


def middles(length, parts):
    """The frame on screen in the middle of each part, without repeats."""
    return sorted({(2 * part + 1) * length // (2 * parts) for part in range(parts)})


@pytest.mark.parametrize(
    ("duration_s", "expected"), [(0, 8), (32, 8), (33, 9), (256, 64), (3600, 64)]
)
def test_longer_videos_get_more_frames_unless_the_number_is_fixed(duration_s, expected):
    assert frame_count(duration_s, Sampling()) == expected
    assert frame_count(duration_s, Sampling(frames=3)) == 3


@pytest.mark.parametrize(("container", "codec", "b_frames"), FORMATS)
def test_samples_are_the_frames_of_a_plain_decode(container, codec, b_frames):
    video = numbered_video(600, container, codec, gop_size=18, max_b_frames=b_frames, grain=10)
    for parts in (2, 7):
        exact, quick = sample(video, parts, tolerance=0), sample(video, parts)
        assert numbers(exact) == middles(600, parts)
        assert numbers(quick) == pytest.approx(middles(600, parts), abs=0.4 * 600 / parts + 1)
        assert_true_to_a_plain_decode(exact, video)
        assert_true_to_a_plain_decode(quick, video)


@pytest.mark.parametrize(("container", "codec", "b_frames"), [*FORMATS, ("mpeg", "mpeg2video", 2)])
@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_very_short_clip_gives_each_frame_once(container, codec, b_frames, length):
    # FFmpeg does not recognise a transport stream of under 2 KB.
    video = numbered_video(length, container, codec, max_b_frames=b_frames, grain=40, scale=3)
    clip = sample(video)
    assert numbers(clip) == list(range(length))
    assert_true_to_a_plain_decode(clip, video)


@settings(max_examples=60)
@given(
    st.sampled_from(["mp4", "matroska", "avi", "mpegts"]),
    st.integers(1, 150),
    st.integers(1, 60),
    st.integers(0, 3),
    st.integers(1, 40),
)
def test_any_length_keyframe_interval_and_frame_count(container, length, gop, b_frames, parts):
    video = numbered_video(
        length, container, gop_size=gop, max_b_frames=b_frames, grain=40, scale=1 + (length < 9)
    )
    exact, quick = sample(video, parts, tolerance=0), sample(video, parts)
    assert numbers(exact) == middles(length, parts)
    assert numbers(quick) == sorted(set(numbers(quick)))
    assert len(quick.pictures) >= min(length, parts) / 2
    assert_true_to_a_plain_decode(exact, video)
    assert_true_to_a_plain_decode(quick, video)


def test_keyframes_near_enough_are_preferred():
    assert numbers(sample(numbered_video(200, gop_size=30), 2)) == [90, 180]


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
@pytest.mark.parametrize("start", [0, 250])
def test_a_variable_rate_and_a_late_start(container, start):
    ticks = list(accumulate([0] + [1] * 40 + [9] * 20 + [1] * 19))
    video = numbered_video(80, container, ticks=[start + tick for tick in ticks], gop_size=10)
    clip = sample(video, tolerance=0)
    on_screen = [np.searchsorted(ticks, middle, "right") - 1 for middle in middles(240, 8)]
    assert numbers(clip) == on_screen
    assert clip.times_s == pytest.approx([ticks[number] / RATE for number in on_screen])
    assert (clip.duration_s, clip.damaged) == (pytest.approx(240 / RATE, abs=0.1), False)


@pytest.mark.parametrize("grain", [10, 30])
def test_seeking_in_a_program_stream_does_not_shift_times(grain):
    video = numbered_video(1500, "mpeg", "mpeg2video", gop_size=12, max_b_frames=2, grain=grain)
    # With many frames to a chunk, even a plain decode's times are a little off here and there.
    with av.open(io.BytesIO(video)) as container:
        plain_s = np.array([frame.time for frame in container.decode(video=0)])
    for parts in range(1, 6):
        for tolerance in (0, 0.4):
            clip = sample(video, parts, tolerance)
            assert clip.times_s == pytest.approx(plain_s[numbers(clip)] - plain_s[0])
            assert (len(clip.times_s), clip.damaged) == (parts, False)


def test_h264_in_a_program_stream_where_most_frames_have_no_time():
    video = numbered_video(50, "mpeg", gop_size=12, max_b_frames=2)
    clip = sample(video, tolerance=0)
    assert numbers(clip) == middles(50, 8)
    assert_true_to_a_plain_decode(clip, video)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "libx264"), ("matroska", "libx264"), ("avi", "mpeg4"), ("mpegts", "libx264")],
)
def test_little_of_a_long_video_is_decoded(container, codec, monkeypatch):
    video = numbered_video(4000, container, codec, gop_size=25)
    read_from, packets = Packets.read_from, []

    def counting(self, start_s):
        for packet in read_from(self, start_s):
            packets.append(packet.size)
            yield packet

    monkeypatch.setattr(Packets, "read_from", counting)
    clip = sample(video)
    assert numbers(clip) == pytest.approx(middles(4000, 8), abs=200)
    assert 8 <= len(packets) < 4000 / 8


def test_a_video_on_s3_gives_the_same_clip(bucket):
    video = numbered_video(100, "mov", "mjpeg", grain=40, scale=4, options={"qmax": "2"})
    S3Path(bucket, "a.mov").write(video)
    assert len(video) > 1_500_000
    with S3Path(bucket, "a.mov").open(len(video)) as file:
        assert sample(file) == sample(video)


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (lambda: b"", "the file is empty"),
        (lambda: b"<html>Access denied</html>\n" * 50, "not a readable video"),
        (lambda: with_silence(1, "mp4"), "no video stream"),
        (lambda: with_silence(1, "adts"), "not in a supported video format"),
        (lambda: numbered_video(1, "image2pipe", "png", pix_fmt="rgb24"), "not in a supported"),
        # The index of an MP4 comes last.
        (lambda: numbered_video(50)[:1000], "not a readable video"),
    ],
    ids=["empty", "text", "sound in MP4", "bare sound", "still image", "truncated MP4"],
)
def test_an_unreadable_file_gives_a_reason(contents, reason):
    with pytest.raises(UnreadableVideoError, match=reason):
        sample(contents())


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(numbered_video(50, "mpegts"))
    (tmp_path / "list.mp4").write_text(script)
    with (tmp_path / "list.mp4").open("rb") as file, pytest.raises(UnreadableVideoError):
        sample(file)


@pytest.mark.parametrize(
    ("container", "muxing"),
    [("mp4", {"moov_size": "4000"}), ("matroska", {}), ("avi", {}), ("flv", {})],
)
def test_a_truncated_file_gives_what_is_left_and_is_flagged(container, muxing):
    video = numbered_video(200, container, muxing=muxing, gop_size=20, max_b_frames=0, grain=30)
    clip = sample(video[: len(video) // 2])
    assert clip.damaged
    assert not sample(video).damaged
    assert 2 < clip.duration_s < 5
    assert len(clip.times_s) == 8
    assert [time_s * RATE for time_s in clip.times_s] == pytest.approx(numbers(clip), abs=0.1)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_sound_that_outlasts_the_pictures_is_no_damage(container):
    clip = sample(with_silence(6, container, numbered_video(50)), tolerance=0)
    assert (clip.duration_s, clip.damaged) == (pytest.approx(2), False)
    assert numbers(clip) == middles(50, 8)


def test_metadata_that_is_not_utf8_does_no_harm():
    def name_it(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "cafe"

    video = numbered_video(8, "avi", "mpeg4", prepare=name_it)
    assert b"cafe" in video
    assert numbers(sample(video.replace(b"cafe", b"caf\xe9"))) == list(range(8))


@pytest.mark.parametrize("size", [2**62, 2**63 + 1])
def test_a_header_that_points_outside_the_file_is_not_a_failed_read(size, tmp_path):
    video = bytearray(numbered_video(8, "asf", "wmv2"))
    video[46:54] = size.to_bytes(8, "little")
    (tmp_path / "a.wmv").write_bytes(video)
    with (tmp_path / "a.wmv").open("rb") as file, pytest.raises(UnreadableVideoError):
        sample(file)


class FlakyFile(io.BytesIO):
    """Its `failing`th read fails."""

    failing = reads = 0

    def read(self, size=-1):
        self.reads += 1
        if self.reads == self.failing:
            raise OSError("connection lost")
        return super().read(size)


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi", "mpegts"])
def test_a_failed_read_is_never_blamed_on_the_contents(container):
    video = numbered_video(100, container, gop_size=20, grain=40, scale=2)
    sound = FlakyFile(video)
    sample(sound, 3)
    assert sound.reads > 3
    for failing in range(1, sound.reads + 1):
        file = FlakyFile(video)
        file.failing = failing
        with pytest.raises(OSError, match="connection lost"):
            sample(file, 3)


@pytest.mark.parametrize("folder", ["odd-videos", "ucf101", "activitynet"])
def test_real_videos(real_data, folder):
    paths = [path for path in (real_data / folder).rglob("*") if path.is_file()]
    assert paths
    for path in paths:
        with path.open("rb") as file:
            if path.suffix == ".mp3":
                with pytest.raises(UnreadableVideoError, match="not in a supported video format"):
                    sample(file)
                continue
            clip = sample(file)
        assert len(clip.pictures) == 8 or (clip.pictures and clip.duration_s < 0.5), path
        assert clip.times_s == sorted(set(clip.times_s)), path
        assert 0 <= clip.times_s[0] <= clip.times_s[-1] < clip.duration_s, path
        assert not clip.damaged, path
