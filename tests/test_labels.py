from itertools import permutations

import pytest

from vistory import config
from vistory.corpus.ids import VideoMatcher
from vistory.corpus.labels import Annotations, labels_from_folders, labels_from_table, parse_split
from vistory.corpus.listing import Collection
from vistory.errors import UserError
from vistory.files import Entry, LocalPath, locate

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"
VIDEOS = (
    *("007.mp4", "x/007.mp4", "cats/a.mp4", "cats/same.mp4", "dogs/same.mp4", "dogs/b.v2.avi"),
    *("dogs/two.avi", "dogs/two.mp4", f"x/{DECOMPOSED}.mp4"),
)


def collection(videos, root="/data/videos"):
    return Collection(locate(root), {video: Entry(video, 1, "1") for video in sorted(videos)})


@pytest.fixture
def read(tmp_path):
    def read(*rows, **settings):
        path = tmp_path / "labels.csv"
        path.write_text("\n".join(["video,label,split,group", *rows]), encoding="utf-8")
        videos = collection(f"{name}.mp4" for name in "abcde")
        return labels_from_table(LocalPath(path), videos, config.Labels(**settings))

    return read


@pytest.mark.parametrize(
    ("spelling", "video"),
    [
        ("cats/a.mp4", "cats/a.mp4"),
        ("cats\\a.mp4", "cats/a.mp4"),
        ("./cats/a.mp4", "cats/a.mp4"),
        (".\\cats\\a", "cats/a.mp4"),
        ("/data/videos/cats/a.mp4", "cats/a.mp4"),
        ("a.mp4", "cats/a.mp4"),
        ("a", "cats/a.mp4"),
        ("b.v2", "dogs/b.v2.avi"),
        ("dogs/same", "dogs/same.mp4"),
        ("007", "007.mp4"),
        (f"x/{COMPOSED}.mp4", f"x/{DECOMPOSED}.mp4"),
        (COMPOSED, f"x/{DECOMPOSED}.mp4"),
        ("7", None),
        ("a.avi", None),
        ("dogs/a.mp4", None),
        ("dogs\\a", None),
        ("./a.mp4", None),
        ("/data/videos/a.mp4", None),
        ("/data/videos2/cats/a.mp4", None),
        ("/data/videos/../cats/a.mp4", None),
    ],
)
def test_spellings_of_a_video(spelling, video):
    assert VideoMatcher(collection(VIDEOS)).match(spelling, "Here") == video


def test_uris_match_below_the_root_only():
    matcher = VideoMatcher(collection(VIDEOS, "s3://bucket/clips/"))
    assert matcher.match("s3://bucket/clips/cats/a.mp4", "Here") == "cats/a.mp4"
    assert matcher.match("s3://other/clips/cats/a.mp4", "Here") is None


def test_full_paths_match_when_the_root_is_a_link(tmp_path):
    real = tmp_path.resolve() / "real"
    real.mkdir()
    (tmp_path / "link").symlink_to(real)
    matcher = VideoMatcher(collection(VIDEOS, str(tmp_path / "link")))
    assert matcher.match(f"{real}/cats/a.mp4", "Here") == "cats/a.mp4"
    assert matcher.match(f"{tmp_path}/link/cats/a.mp4", "Here") == "cats/a.mp4"


@pytest.mark.parametrize(
    ("spelling", "candidates"),
    [
        ("same.mp4", "'cats/same.mp4', 'dogs/same.mp4'"),
        ("dogs/two", "'dogs/two.avi', 'dogs/two.mp4'"),
    ],
)
def test_an_ambiguous_spelling_names_the_candidates(spelling, candidates):
    with pytest.raises(UserError, match=f"Here: '{spelling}' could be any of {candidates}"):
        VideoMatcher(collection(VIDEOS)).match(spelling, "Here")


def test_a_table(read):
    assert read(
        "a.mp4,dog,Training,g1",
        "a,cat,train,",
        "b,cat; sports/actions|dog;",
        "gone,zebra,test,g2",
        "c,,DEV,g1",
        "d,None",
        "e,NONE_OF_THESE,testing",
        "gone,yak",
    ) == Annotations(
        classes=("cat", "dog", "sports/actions"),
        labels={
            "a.mp4": {"cat", "dog"},
            "b.mp4": {"cat", "dog", "sports/actions"},
            "d.mp4": set(),
            "e.mp4": set(),
        },
        splits={"a.mp4": "train", "c.mp4": "val", "e.mp4": "test"},
        groups={"a.mp4": "g1", "c.mp4": "g1"},
        missing=("gone",),
    )


def test_separators_and_negatives_are_settings(read):
    result = read("a,x;y+none", "b,other", separators="+", negative=("Other",))
    assert result.labels == {"a.mp4": {"x;y", "none"}, "b.mp4": set()}
    with pytest.raises(UserError, match=r"labels\.separators"):
        read("a,x", separators="/")


def test_a_class_has_its_most_common_spelling_in_any_row_order(read):
    rows = ["a,Big Cat", "b,big  cat", f"c,big cat|{DECOMPOSED}", f"d,{COMPOSED.upper()}"]
    for order in permutations(rows):
        result = read(*order)
        assert result.classes == (COMPOSED.upper(), "big cat")
        assert result.labels["a.mp4"] == {"big cat"}
        assert result.labels["c.mp4"] == set(result.classes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,none", "a.mp4,cat"], "line 3: 'a.mp4' is marked both 'none'.* and 'cat'"),
        (["a,cat;None"], "line 2: 'a.mp4' is marked both 'None'.* and 'cat'"),
        (["a,cat,train", "a,,test"], "line 3: 'a.mp4' is in split 'test'.* 'train'"),
        (["a,cat,,g1", "a,dog,,g2"], "line 3: 'a.mp4' is in group 'g2'.* 'g1'"),
        (["a,cat,holdout"], "line 2: 'holdout' is not a split"),
        (["a,cat", ",dog"], "line 3: the video cell is empty"),
        (['a,"cat', 'b,dog"'], "line 2: the label .* runs over several lines"),
        (["x/a.mp4,cat"], "no video below /data/videos. Line 2 has 'x/a.mp4'.* 'a.mp4'"),
        ([], "has no rows"),
    ],
)
def test_mistakes_in_a_table(read, rows, message):
    with pytest.raises(UserError, match=rf"labels\.csv.*{message}"):
        read(*rows)


def test_beside_class_folders_a_train_folder_of_videos_is_a_class():
    found = labels_from_folders(collection(["bus/a.mp4", "train/b.mp4"]), config.Labels())
    assert (found.classes, found.splits) == (("bus", "train"), {})


def test_folders():
    videos = [
        *("loose.mp4", "cat/a.mp4", "cat/test/b.mp4", "Cat/c.mp4", "a;b/d.mp4"),
        *("None_of_these/e.mp4", "Unlabeled/cat/f.mp4", "test/g.mp4", "test/unlabelled/h.mp4"),
        *("Train/dog/deep/i.mp4", "validation/none/j.mp4"),
    ]
    assert labels_from_folders(collection(videos), config.Labels()) == Annotations(
        classes=("a;b", "cat", "dog"),
        labels={
            **{video: {"cat"} for video in ("cat/a.mp4", "cat/test/b.mp4", "Cat/c.mp4")},
            "a;b/d.mp4": {"a;b"},
            "None_of_these/e.mp4": set(),
            "Train/dog/deep/i.mp4": {"dog"},
            "validation/none/j.mp4": set(),
        },
        splits={
            "test/g.mp4": "test",
            "test/unlabelled/h.mp4": "test",
            "Train/dog/deep/i.mp4": "train",
            "validation/none/j.mp4": "val",
        },
        groups={},
        missing=(),
    )


@pytest.mark.parametrize(
    ("texts", "split"),
    [
        (["train", "TRAINING"], "train"),
        (["val", "Valid", "validation", "validate", " dev "], "val"),
        (["Test", "testing"], "test"),
        ([""], ""),
    ],
)
def test_names_of_splits(texts, split):
    assert {parse_split(text, "Here") for text in texts} == {split}
