"""`run` and `extract` on an embedded Ray, with a small real backbone."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.commands import attempt, metrics, predictions, table, vistory
from tests.conftest import SMALL
from tests.synthetic import network_task
from vistory.config import Fusion, Training
from vistory.files import LocalPath

CLASSES = ["astronaut", "cat", "coffee", "coins", "galaxies", "rocket"]


@pytest.fixture(scope="module")
def first_run(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    videos = shutil.copytree(clips / "demo", folder / "videos")
    (videos / "cat" / "broken.mp4").write_text("not a video")
    (videos / "cat" / "4.mp4").rename(videos / "loose.MP4")
    return folder, vistory("run", videos, "--out", folder / "out", *SMALL)


@pytest.fixture
def folder(first_run, tmp_path):
    """A copy of the first run's videos and results."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    return tmp_path


def run(folder, *options, command="run"):
    return vistory(command, folder / "videos", "--out", folder / "out", "--moved", *SMALL, *options)


def write_labels(folder, label_of, header="video,label"):
    videos = sorted(predictions(folder / "out"))
    rows = [f"{video},{label_of(video)}" for video in videos]
    (folder / "labels.csv").write_text("\n".join([header, *rows]))
    return folder / "labels.csv"


def test_every_readable_video_gets_a_prediction(first_run):
    rows = predictions(first_run[0] / "out")
    assert len(rows) == 30
    for video, row in rows.items():
        assert sorted(row["labels"]) == CLASSES
        assert row["scores"] == sorted(row["scores"], reverse=True)
        assert row["labels"][0] == ("cat" if video == "loose.MP4" else video.split("/")[0])
        assert row["accepted_labels"] == row["labels"][:1]
        assert (len(row["objects"]), len(row["scenes"]), row["verb"]) == (10, 3, None)
    assert (rows["loose.MP4"]["split"], rows["loose.MP4"]["given_labels"]) == (None, None)


def test_the_summary_has_scores_failures_and_the_results_place(first_run):
    folder, said = first_run
    assert "Labels from folder names" in said
    assert "extracted: 31/31" in said
    assert "30 extracted" in said
    assert "cat/broken.mp4: not a readable video" in said
    assert "Test:     top-1 100.0%" in said
    assert f"Results:  {folder / 'out'}" in said
    assert [row["video_id"] for row in table(folder / "out", "failures.parquet")] == [
        "cat/broken.mp4"
    ]
    assert metrics(folder / "out")["classification"]["test"]["classes"]["cat"]["AP"] == 1


def test_duckdb_reads_the_features(first_run):
    parts = first_run[0] / "out/features/*/*.parquet"
    query = "SELECT count(DISTINCT video_id), count(*), max(len(object_embeddings)) FROM "
    assert duckdb.sql(f"{query} '{parts}'").fetchall() == [(30, 30, 2)]


def test_a_rerun_does_nothing_and_added_or_changed_clips_are_extracted(folder):
    assert "0 extracted, 30 reused, 1 failed" in run(folder)
    before, written = predictions(folder / "out"), (folder / "out/predictions.parquet").stat()
    assert "Training" not in run(folder)
    assert (folder / "out/predictions.parquet").stat().st_mtime_ns == written.st_mtime_ns

    tested = next(video for video, row in before.items() if row["split"] == "test")
    copy = f"{Path(tested).parent}/copy.mp4"
    shutil.copy(folder / "videos" / tested, folder / "videos" / copy)
    said = run(folder)
    assert "1 extracted" in said
    assert "Training" not in said
    after = predictions(folder / "out")
    assert after[copy]["split"] == "test"
    assert all(after[video]["split"] == row["split"] for video, row in before.items())

    shutil.copy(folder / "videos/rocket/0.mp4", folder / "videos/loose.MP4")
    (folder / "videos" / copy).unlink()
    assert "1 extracted" in run(folder, command="extract")
    assert "0 extracted" in run(folder)
    after = predictions(folder / "out")
    assert after["loose.MP4"]["labels"][0] == "rocket"
    assert copy not in after


def test_without_labels_there_are_still_objects_and_scenes(folder):
    run(folder, "--labels", "none")
    row = predictions(folder / "out")["coffee/0.mp4"]
    assert (row["labels"], row["scores"], row["accepted_labels"]) == (None, None, None)
    assert {"espresso", "cup"} & set(row["objects"])
    assert (folder / "out/model/model.json").exists()


def test_a_table_with_splits_negatives_and_several_labels(folder):
    kinds = {"cat": "pet", "coffee": "drink", "astronaut": "space;person", "rocket": "space"}

    def cells(video):
        split = {"0": "test", "1": "val"}.get(Path(video).stem, "train")
        return "," if "/" not in video else f"{kinds.get(video.split('/')[0], 'none')},{split}"

    run(folder, "--labels", write_labels(folder, cells, "video,label,split"))
    rows = predictions(folder / "out")
    assert [rows[f"coins/{n}.mp4"]["split"] for n in range(3)] == ["test", "val", "train"]
    assert rows["coins/0.mp4"]["accepted_labels"] == []
    assert sorted(rows["astronaut/0.mp4"]["accepted_labels"]) == ["person", "space"]
    assert rows["loose.MP4"]["accepted_labels"] == ["pet"]


def test_two_workers_train_together_with_checkpoints(folder):
    alone = metrics(folder / "out")["classification"]
    options = ["training.workers=2", "training.checkpoint_every_s=0.3"]
    assert "Training" in run(folder, *(f"--set={option}" for option in options))
    together = metrics(folder / "out")["classification"]
    assert together["test"]["top1"] == 1
    assert together["val_loss"] != alone["val_loss"]
    assert np.array(together["val_loss"][:10]) == pytest.approx(alone["val_loss"][:10], abs=0.15)
    assert not list((folder / "out/checkpoints").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["empty"], "No videos below"),
        (["videos", "--labels", "nowhere.csv"], "labels file .*nowhere.csv does not exist"),
        (["videos", "--labels", "one_class.csv"], "two classes"),
        (["videos", "--set", "sead=1"], "Unknown setting sead"),
        (["videos", "--set", "names.scene_list=nowhere.txt"], "scene list .* does not exist"),
        (["videos", "--set", "backbones.object=./nowhere"], "has no config.json"),
        (["videos", "--out", "one_class.csv"], "is a file"),
        (["videos", "--out", "mine"], "no record of writing it"),
        (["videos/cat", "--out", "out"], "holds the results for"),
        (["--labels", "one_class.csv"], "needs the VIDEOS"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    (folder / "empty").mkdir()
    (folder / "one_class.csv").write_text("video,label\ncat/0.mp4,cat\ncat/1.mp4,cat\n")
    (folder / "mine/model").mkdir(parents=True)
    (folder / "mine/model/precious.bin").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    outcome = attempt("run", *SMALL, *arguments)
    assert outcome.code == 2
    assert re.fullmatch(f"Error: .*{message}.*\n", outcome.error)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_ray_train_resumes_from_its_checkpoint(first_run, tmp_path):
    from vistory.pipeline.ray_train import train_on_ray

    def train(epochs, seed):
        task = replace(network_task(Fusion(max_epochs=epochs)), refit=False, seed=seed)
        return train_on_ray(task, Training(checkpoint_every_s=0), LocalPath(tmp_path / "run"))

    # Another seed cannot give the same first losses, except from the checkpoint.
    begun, resumed = train(2, seed=0), train(4, seed=1)
    assert (resumed.val_loss[:2], len(resumed.val_loss)) == (begun.val_loss, 4)


def test_backbones_swap_and_the_papers_formulas_run(clips, tmp_path):
    options = [option.replace("resnet18", "resnet50") for option in SMALL]
    vistory("run", clips / "demo", "--out", tmp_path, *options, "--set=preset=paper-methods")
    assert metrics(tmp_path)["classification"]["test"]["top1"] == 1
    rows = table(tmp_path, "explanations.parquet")
    assert {row["method"] for row in rows} == {"ascent"}
    assert "espresso" in [row["name"] for row in rows if row["label"] == "coffee"]
