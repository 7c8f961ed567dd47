"""`--captions` and `tune`, on an embedded Ray with a small real backbone."""

import json
import shutil
import time

import pytest

from tests.commands import attempt, metrics, predictions, table, vistory
from tests.conftest import SMALL
from vistory.config import Config
from vistory.files import LocalPath
from vistory.store.features import FeatureStore

SPACE = """
sweep:
  space:
    fusion.learning_rate: [0.0001, 0.002]
    explanations.penalty: [0.1]
    story.cost: [1.0e-6, 2]
"""


@pytest.fixture(scope="module")
def out(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("stories")
    vistory("run", clips / "demo", "--out", out, "--captions", clips / "captions.csv", *SMALL)
    return out


@pytest.fixture
def command(clips, out, tmp_path):
    """The arguments for a copy of the first run's OUT, which is `tmp_path`."""
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    return [clips / "demo", "--out", tmp_path, "--captions", clips / "captions.csv", *SMALL]


def test_one_run_learns_classes_and_stories(out):
    row = next(
        it
        for it in predictions(out).values()
        if it["split"] == "test" and it["labels"][0] == "coffee"
    )
    assert (
        [row["subject"], row["verb"], row["object"]]
        == row["best_words"]
        == ["cup", "hold", "coffee"]
    )
    assert 0.5 < row["verb_confidence"] <= 1
    scores = metrics(out)["story"]
    assert len(scores["val_by_level"]) == 4
    assert scores["test"]["accuracy"]["mean"] > 0.9 > 0.4 > scores["test"]["constant_guess"]["mean"]
    assert len(table(out, "triplets.parquet")) == 60


def test_predict_tells_the_same_stories(out, clips, tmp_path):
    shutil.copytree(out / "features", tmp_path / "features")
    shutil.copy(out / "vistory.json", tmp_path)
    vistory("predict", clips / "demo", "--out", tmp_path, "--model", out / "model")
    for video, row in predictions(tmp_path).items():
        own = predictions(out)[video]
        assert row["best_words"] == own["best_words"]
        assert row["object_confidence"] == pytest.approx(own["object_confidence"], abs=1e-5)


def test_ready_made_triplets_without_labels_and_only_changes_retrain(command, tmp_path):
    assert "Learning" not in vistory("run", *command, "--set=names.scenes_per_video=1")
    rows = [
        f"{it},{'woman' if 'astronaut' in it else 'thing'},appear," for it in predictions(tmp_path)
    ]
    (tmp_path / "svo.csv").write_text("\n".join(["video,subject,verb,object", *rows]))
    options = ["--labels=none", "--captions", tmp_path / "svo.csv", "--set=preset=paper-methods"]
    assert "Learning stories" in vistory("run", *command, *options)
    row = predictions(tmp_path)["astronaut/0.mp4"]
    assert (row["labels"], row["best_words"]) == (None, ["person", "appear", ""])


def test_a_video_has_one_split(command, tmp_path):
    (tmp_path / "told.csv").write_text("video,caption,split\ncat/0.mp4,a cat sits,test\n")
    rows = [f"{it},{it.split('/')[0]},train" for it in predictions(tmp_path)]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,split", *rows]))
    files = ["--labels", tmp_path / "labels.csv", "--captions", tmp_path / "told.csv"]
    assert "Give each video one split" in attempt("run", *command, *files).error


def test_evaluate_writes_the_story_tables(command, tmp_path, wordnet):
    options = ["--labels=none", "--set=evaluation.folds=2", "--set=evaluation.repeats=1"]
    vistory("evaluate", *command, *options)
    tables = json.loads((tmp_path / "evaluation.json").read_text())["tables"]
    assert [len(it["rows"]) for it in tables] == [11] * 6
    exact, _, first_sense, _, best_sense, _ = (
        it["rows"]["Constant guess"]["verb"]["value"] for it in tables
    )
    assert exact < first_sense < best_sense < 0.9
    assert tables[0]["rows"]["L3-Temp, default"]["mean"]["value"] > 0.8


def test_a_sweep_reads_no_test_row_resumes_and_its_winner_is_reproduced(
    command, tmp_path, monkeypatch
):
    words = sorted({video.split("/")[0] for video in predictions(tmp_path)})
    vectors = (f"{word} {n} {n % 2} {n % 3} 1" for n, word in enumerate(words))
    (tmp_path / "glove.txt").write_text("\n".join(vectors))
    (tmp_path / "space.yaml").write_text(
        f"{SPACE}zero_shot: {{word_vectors: {tmp_path}/glove.txt}}"
    )
    sweep = [*command, "--config", tmp_path / "space.yaml"]
    read, rows_of = set(), FeatureStore._rows_of

    def spy(self, videos, kind):
        read.update(video.video_id for video in videos)
        return rows_of(self, videos, kind)

    with monkeypatch.context() as patched:
        patched.setattr(FeatureStore, "_rows_of", spy)
        assert "Scheduler" not in vistory("tune", *sweep, "--trials=4")
    assert {predictions(tmp_path)[video]["split"] for video in read} == {"train", "val"}
    begun = table(tmp_path, "trials.parquet")
    assert [(it["part"], it["trial"]) for it in begun] == [
        ("classifier", 0),
        ("classifier", 1),
        ("osr", 0),
        ("story", 0),
    ]

    assert "Story:" in vistory("run", *sweep, "--tune", "--set=sweep.trials=16")
    trials = table(tmp_path, "trials.parquet")
    assert len(trials) == 3 + 2 + 3
    assert all(trial in trials for trial in begun)

    assert "Training" not in vistory("run", *command, "--config", tmp_path / "best.yaml")
    best = {it["part"]: it["score"] for it in sorted(trials, key=lambda it: it["score"] or 0)}
    assert metrics(tmp_path)["classification"]["val"]["mAP"] == pytest.approx(best["classifier"])
    assert metrics(tmp_path)["story"]["val"]["accuracy"]["mean"] == pytest.approx(best["story"])


@pytest.mark.parametrize(
    ("space", "message"),
    [("{seed: [1]}", "no score judges seed"), ("{fusion.dropout: [2]}", "fusion.dropout")],
)
def test_a_bad_search_space_is_refused(command, space, message):
    assert message in attempt("tune", *command, f"--set=sweep.space={space}").error


def test_captions_without_words_and_too_many_folds_are_refused_before_extraction(clips, tmp_path):
    rows = [f"cat/{n}.mp4,{n}" for n in range(5)]
    (tmp_path / "numbers.csv").write_text("\n".join(["video,caption", *rows]))
    command = [clips / "demo", "--out", tmp_path / "out", *SMALL]
    assert "English" in attempt("run", *command, "--captions", tmp_path / "numbers.csv").error
    assert "31 folds" in attempt("evaluate", *command, "--set=evaluation.folds=31").error
    assert not (tmp_path / "out/features").exists()


def test_weak_trials_stop_early_but_never_the_unchanged_one(out, tmp_path):
    from vistory.pipeline.ray_tune import run_trials

    def objective(config, report):
        # The better trials report first, however many run at once.
        time.sleep(config.seed)
        for _ in range(3):
            report(-config.seed)
        return -config.seed

    # Each is worse than all before it, and trial 0 comes last.
    configs = {number: Config(seed=seed) for seed, number in enumerate([1, 2, 3, 4, 5, 0])}
    scores = {}
    run_trials(
        objective, configs, LocalPath(tmp_path / "it"), lambda n, it, *_: scores.update({n: it})
    )
    assert (scores[1], scores[5], scores[0]) == (0, None, -5)
