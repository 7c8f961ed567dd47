"""Labelled, captioned clips that pan and zoom over photographs shipped with scikit-image.

All are CC0 or public domain: Stefan van der Walt (cat), Rachel Michetti (coffee), NASA (astronaut,
galaxies), SpaceX (rocket) and the Brooklyn Museum (coins).
"""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from platformdirs import user_cache_path
from skimage import data

from vistory.files import LocalPath

_SIZE, _FRAMES, _FRAMES_PER_SECOND = (320, 240), 16, 8
_CLIPS_PER_CLASS = 5
# Each class's photograph, and its captions.
_CLASSES = {
    "astronaut": ("astronaut", ["a woman wears a spacesuit", "a woman is holding a helmet"]),
    "cat": ("chelsea", ["a cat watches the camera", "a cat is watching a camera"]),
    "coffee": ("coffee", ["a cup holds coffee", "a cup is holding some coffee"]),
    "coins": ("coins", ["coins cover a table", "old coins are covering the table"]),
    "galaxies": ("hubble_deep_field", ["stars fill the sky", "many stars are filling the sky"]),
    "rocket": ("rocket", ["a rocket stands on a pad", "a rocket is standing on the pad"]),
}


def demo_folder() -> Path:
    return user_cache_path("vistory") / "demo"


def make_demo(folder: Path, clips_per_class: int = _CLIPS_PER_CLASS) -> None:
    """Write demo/, labels.csv and captions.csv. Clips that exist stay, so features are reused."""
    labels, captions = [], []
    for number, (label, (photograph, sentences)) in enumerate(_CLASSES.items()):
        for index in range(clips_per_class):
            video = f"{label}/{index}.mp4"
            clip = LocalPath(folder / "demo" / video)
            if clip.entry() is None:
                picture = Image.fromarray(getattr(data, photograph)()).convert("RGB")
                clip.write(_film(picture, np.random.default_rng([number, index])))
            labels.append((video, label))
            captions += [(video, sentence) for sentence in sentences]
    _write_csv(folder / "labels.csv", [("video", "label"), *labels])
    _write_csv(folder / "captions.csv", [("video", "caption"), *captions])


def _film(picture: Image.Image, random: np.random.Generator) -> bytes:
    if random.random() < 0.5:
        picture = ImageOps.mirror(picture)
    first, last = (_random_box(picture, random) for _ in range(2))
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", _FRAMES_PER_SECOND)
        stream.codec_context.width, stream.codec_context.height = _SIZE
        for left, top, right, bottom in np.linspace(first, last, _FRAMES):
            view = picture.resize(_SIZE, box=(left, top, right, bottom))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(view), "rgb24")))
        container.mux(stream.encode(None))
    return file.getvalue()


def _random_box(picture: Image.Image, random: np.random.Generator) -> list[float]:
    whole = np.array(picture.size)
    size = np.array(_SIZE) * (whole / _SIZE).min() * random.uniform(0.65, 0.99)
    corner = (whole - size) * random.random(2)
    return [*corner, *(corner + size)]


def _write_csv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    LocalPath(path).write(text.getvalue().encode())
