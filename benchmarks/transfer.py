"""Recognise one collection's class folders by name, with a model trained on another collection.

python -m benchmarks.transfer VIDEOS OUT OUT_OF_A_RUN
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from tests.commands import predictions, vistory

from vistory.config import Config
from vistory.streams.class_names import PLAIN_PROMPTS, embed_names
from vistory.streams.recipe import resolve_recipe


def main(videos, out, model):
    classes = sorted(folder.name for folder in Path(videos).iterdir() if folder.is_dir())

    def accuracy(best_by_video):
        return np.mean([video.split("/")[0] == best for video, best in best_by_video])

    with tempfile.NamedTemporaryFile("w") as file:
        print(*classes, sep="\n", file=file, flush=True)
        for method, options in {
            "Eq. 4-6": ["--model", model, "--set=zero_shot.method=osr"],
            "default, without a model": [],
            "default": ["--model", model],
        }.items():
            vistory("predict", videos, "--out", out, "--classes", file.name, *options)
            best = ((video, row["labels"][0]) for video, row in predictions(out).items())
            print(f"{method}: {accuracy(best):.1%}")

    recipe = resolve_recipe(Config(), {})
    features = pq.read_table(f"{out}/features/{recipe.id}").to_pydict()
    texts = embed_names(recipe.text_tower[1], classes)
    for index, prompt in enumerate(PLAIN_PROMPTS):
        best = np.array(classes)[(features["generic_mean"] @ texts[:, index].T).argmax(axis=1)]
        print(f'"{prompt}": {accuracy(zip(features["video_id"], best, strict=True)):.1%}')


if __name__ == "__main__":
    main(*sys.argv[1:])
