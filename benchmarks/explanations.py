"""How relevant each class's top objects and scenes are to its name, and how much seeds agree.

python -m benchmarks.explanations VIDEOS OUT [OPTIONS OF RUN]
"""

import sys

import numpy as np
import pyarrow.parquet as pq
import torch
import transformers
from tests.commands import predictions, table, vistory

from vistory.arrays import unit_length
from vistory.files import locate
from vistory.store.model import load_model
from vistory.streams.class_names import words_of

JUDGE = "sentence-transformers/all-MiniLM-L6-v2"
TOP = {"object": 10, "scene": 3}


def relevance(names_by_class):
    """The mean cosine between a class's name and its top names, under a sentence encoder."""
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(JUDGE)
    model = transformers.AutoModel.from_pretrained(JUDGE)
    cosines = []
    for label, names in names_by_class.items():
        tokens = tokenizer([" ".join(words_of(label)), *names], padding=True, return_tensors="pt")
        with torch.no_grad():
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        vectors = unit_length(states.sum(1).numpy())
        cosines += list(vectors[1:] @ vectors[0])
    return np.mean(cosines)


def mined(videos, out, *options):
    vistory("run", videos, "--out", out, *options)
    top = {stream: {} for stream in TOP}
    for row in table(out, "explanations.parquet"):
        if row["rank"] <= TOP[row["stream"]]:
            top[row["stream"]].setdefault(row["label"], []).append(row["name"])
    return top


def class_mean_minus_overall_mean(out):
    """Over all labelled videos."""
    model, rows = load_model(locate(out) / "model"), predictions(out)
    features = pq.read_table(f"{out}/features/{model.recipe['id']}").to_pydict()
    labels = [rows[video]["given_labels"] for video in features["video_id"]]
    top = {}
    for stream, column in (("object", "object_mean"), ("scene", "generic_mean")):
        head, embeddings = model.heads[stream], np.array(features[column])
        means = np.stack(
            [embeddings[[it in own for own in labels]].mean(0) for it in model.classes]
        )
        best = head.best((means - embeddings.mean(0)) @ head.weight.T, TOP[stream])
        names = ([head.names[index] for index in indices] for indices in best)
        top[stream] = dict(zip(model.classes, names, strict=True))
    return top


def main(videos, out, *options):
    methods = {
        "Eq. 2, paper preset": mined(videos, out, *options, "--set=preset=paper-methods"),
        "default, seed 1": mined(videos, out, *options, "--set=seed=1"),
        "default, seed 0": mined(videos, out, *options),
        "class mean minus overall mean": class_mean_minus_overall_mean(out),
    }
    for method, top in methods.items():
        objects, scenes = (relevance(top[stream]) for stream in TOP)
        print(f"{method}: objects {objects:.3f}, scenes {scenes:.3f}")
    first, second = (methods[f"default, seed {seed}"]["object"] for seed in (0, 1))
    shared = [len(set(first[label]) & set(second[label])) for label in first]
    print(f"top ten objects that the seeds share: mean {np.mean(shared):.1f}, least {min(shared)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
