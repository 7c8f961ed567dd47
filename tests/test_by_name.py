"""`--classes`, `predict`, explanations and `evaluate`, on the default backbones."""

import json
import shutil

import pytest

from tests.commands import attempt, metrics, predictions, table, vistory


@pytest.fixture(scope="module")
def trained(clips, tmp_path_factory):
    """A run that has never seen a rocket, and is asked for them by name."""
    folder = tmp_path_factory.mktemp("by-name")
    rows = [
        f"{clip.parent.name}/{clip.name},{clip.parent.name},"
        f"{'test' if clip.parent.name == 'rocket' or clip.stem == '0' else 'train'}"
        for clip in (clips / "demo").glob("*/*.mp4")
    ]
    (folder / "labels.csv").write_text("\n".join(["video,label,split", *rows]))
    (folder / "classes.txt").write_text("Cat\ncoffee\n\nrocket\r\nsailing_boat\ncoins\n")
    options = ["--labels", folder / "labels.csv", "--classes", folder / "classes.txt"]
    return folder, vistory("run", clips / "demo", "--out", folder / "out", "--frames=1", *options)


def test_exactly_the_listed_classes_are_ranked_trained_or_not(trained):
    folder, said = trained
    rows = predictions(folder / "out")
    assert sorted(rows["cat/0.mp4"]["labels"]) == [
        "Cat",
        "coffee",
        "coins",
        "rocket",
        "sailing_boat",
    ]
    assert rows["cat/0.mp4"]["accepted_labels"] == ["Cat"]
    assert rows["rocket/0.mp4"]["accepted_labels"] == ["rocket"]
    assert rows["galaxies/0.mp4"]["accepted_labels"] == []
    assert metrics(folder / "out")["new_classes"] == ["rocket", "sailing_boat"]
    assert "seen 100.0%, unseen 100.0%, harmonic mean 100.0%" in said


def test_explanations_make_sense(trained):
    rows = table(trained[0] / "out", "explanations.parquet")
    top = {(it["label"], it["stream"], it["name"]) for it in rows if it["rank"] <= 5}
    assert any(name.endswith(" cat") for label, _, name in top if label == "cat")
    assert ("coffee", "object", "espresso") in top
    assert ("galaxies", "scene", "outer space") in top
    groups = table(trained[0] / "out", "class_groups.parquet")
    assert [len(it["similar_labels"]) for it in groups] == [4] * 5
    assert {it["osr_group"] for it in groups} == {it["word_group"] for it in groups} == {1, 2}


def test_predict_repeats_the_runs_scores_and_works_without_a_model(trained, clips, tmp_path):
    folder = trained[0]
    # With the run's features in place, nothing has to be extracted again.
    shutil.copytree(folder / "out/features", tmp_path / "features")
    shutil.copy(folder / "out/vistory.json", tmp_path)
    command = ["predict", clips / "demo", "--out", tmp_path, "--classes", folder / "classes.txt"]
    vistory(*command, "--model", folder / "out")
    own = predictions(folder / "out")
    for video, row in predictions(tmp_path).items():
        assert row["scores"] == pytest.approx(own[video]["scores"], abs=1e-5)
    vistory(*command, "--model", folder / "out", "--set=zero_shot.method=osr")
    assert predictions(tmp_path)["cat/1.mp4"]["labels"][0] == "Cat"
    vistory(*command, "--frames=1")
    assert predictions(tmp_path)["rocket/0.mp4"]["accepted_labels"] == ["rocket"]


def test_mistakes_with_names_and_models(trained, clips, tmp_path):
    out, videos = trained[0] / "out", clips / "demo"
    (tmp_path / "classes.txt").write_text("cat\nclass_7\n")
    elsewhere = ["--out", tmp_path / "out"]
    for arguments, message in [
        (["run", videos, *elsewhere, "--classes", tmp_path / "classes.txt"], "'class_7' has no"),
        (["predict", videos, "--out", out, "--model", out], "holds the results of a run"),
        (["predict", videos, *elsewhere, "--model", tmp_path], "holds no model"),
        (["predict", videos, *elsewhere, "--model", out, "--frames=3"], "the model decides"),
    ]:
        assert message in attempt(*arguments).error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("most_kernel_videos", [30, 29])
def test_evaluate_writes_every_row(trained, clips, most_kernel_videos):
    out = trained[0] / "out"
    settings = [
        "folds=2",
        "repeats=1",
        "class_splits=2",
        f"most_kernel_videos={most_kernel_videos}",
    ]
    options = [f"--set=evaluation.{setting}" for setting in settings]
    said = vistory("evaluate", clips / "demo", "--out", out, "--frames=1", *options)
    fusion, streams, zero_shot = json.loads((out / "evaluation.json").read_text())["tables"]
    skipped = most_kernel_videos < 30
    assert ("SVM-MKL" not in fusion["rows"]) == ("SVMs are skipped" in said) == skipped
    assert (len(streams["rows"]), len(zero_shot["rows"])) == (7, 12)
    assert all(row["mAP"]["value"] > 0.9 for row in fusion["rows"].values())
    assert zero_shot["rows"]["Text tower, corrected (default)"]["accuracy"]["value"] == 1
    assert "| OSF, paper preset" in (out / "evaluation.md").read_text()


def test_a_class_without_training_videos_is_left_out_of_the_comparison(trained, clips):
    folder = trained[0]
    options = ["--frames=1", "--labels", folder / "labels.csv", "--set=evaluation.class_splits=2"]
    said = vistory("evaluate", clips / "demo", "--out", folder / "out", *options)
    assert "5 classes; 1 without training videos are left out" in said
