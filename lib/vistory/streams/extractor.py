"""Read, decode and encode videos, with the three overlapped and memory bounded."""

import hashlib
import io
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from PIL import Image

from vistory.arrays import Floats, Pixels
from vistory.config import Sampling
from vistory.files import Entry, Location
from vistory.streams.encoder import Encoder
from vistory.streams.features import Failure, VideoFeatures
from vistory.video.sampling import sample_clip
from vistory.video.timeline import UnreadableVideoError

_THUMBNAIL_SIDE = 160
#: A video that still lacks its embeddings, and each frame's view for each tower.
_Decoded: TypeAlias = tuple[VideoFeatures, list[dict[str, Pixels]]]


class Extractor:
    def __init__(
        self, encoder: Encoder, sampling: Sampling, *, decoders: int, batch_frames: int
    ) -> None:
        self._encoder = encoder
        self._sampling = sampling
        self._batch_frames = batch_frames
        self._decoders = ThreadPoolExecutor(decoders, thread_name_prefix="decode")
        # Enough to keep every decoder busy while a whole batch is encoded.
        self._videos_ahead = decoders + batch_frames // (sampling.frames or sampling.min_frames)

    def extract(self, root: Location, videos: Iterable[Entry]) -> Iterator[VideoFeatures | Failure]:
        """One result for each video. Batches fill up with frames from consecutive videos."""
        waiting: deque[VideoFeatures] = deque()
        frames: list[dict[str, Pixels]] = []
        encoded: deque[dict[str, Floats]] = deque()

        def encode_while(at_least: int) -> Iterator[VideoFeatures]:
            while len(frames) >= at_least:
                batch = self._encoder.encode(frames[: self._batch_frames])
                del frames[: self._batch_frames]
                rows = zip(*batch.values(), strict=True)
                encoded.extend(dict(zip(batch, row, strict=True)) for row in rows)
                while waiting and len(encoded) >= len(waiting[0].frame_times_s):
                    video = waiting.popleft()
                    own = [encoded.popleft() for _ in video.frame_times_s]
                    embeddings = {name: np.stack([row[name] for row in own]) for name in batch}
                    yield replace(video, embeddings=embeddings)

        for decoded in self._decode_ahead(root, videos):
            if isinstance(decoded, Failure):
                yield decoded
                continue
            waiting.append(decoded[0])
            frames.extend(decoded[1])
            yield from encode_while(self._batch_frames)
        yield from encode_while(1)

    def _decode_ahead(
        self, root: Location, videos: Iterable[Entry]
    ) -> Iterator[_Decoded | Failure]:
        started: deque[Future[_Decoded | Failure]] = deque()
        for video in videos:
            started.append(self._decoders.submit(self._decode, root, video))
            if len(started) > self._videos_ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def _decode(self, root: Location, video: Entry) -> _Decoded | Failure:
        views = self._encoder.views
        short_side = max(view.short_side for view in views.values())
        try:
            with (root / video.path).open(video.size) as file:
                clip = sample_clip(file, self._sampling, short_side=short_side)
        except UnreadableVideoError as error:
            return Failure(video.path, video.fingerprint, str(error), will_retry=False)
        except OSError as error:
            reason = f"the file could not be read ({error.strerror or error})"
            return Failure(video.path, video.fingerprint, reason, will_retry=True)
        content = hashlib.sha256()
        for picture in clip.pictures:
            content.update(picture.tobytes())
        features = VideoFeatures(
            video_id=video.path,
            fingerprint=video.fingerprint,
            content_digest=content.hexdigest()[:32],
            duration_s=clip.duration_s,
            frame_times_s=clip.times_s,
            damaged=clip.damaged,
            thumbnail=_thumbnail(clip.pictures[len(clip.pictures) // 2]),
            embeddings={},
        )
        return features, [
            {name: view.of(it) for name, view in views.items()} for it in clip.pictures
        ]


def _thumbnail(picture: Image.Image) -> bytes:
    small = picture.copy()
    small.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    jpeg = io.BytesIO()
    small.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()
