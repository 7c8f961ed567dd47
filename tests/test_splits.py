import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vistory import config
from vistory.corpus.splits import assign_splits, draw_folds
from vistory.errors import UserError

SPLITS = ("train", "val", "test")


def classes(**sizes):
    return {f"{name}/{i}": frozenset({name}) for name, size in sizes.items() for i in range(size)}


def assign(labels, given=None, together=(), kept=None, seed=0, **settings):
    return assign_splits(
        labels,
        given=given or {},
        together=together,
        kept=kept or {},
        settings=config.Split(**settings),
        seed=seed,
    )


def sizes(splits, prefix=""):
    counts = Counter(split for video, split in splits.items() if video.startswith(prefix))
    return tuple(counts[split] for split in SPLITS)


def backwards(mapping):
    return dict(reversed(mapping.items()))


def test_each_class_and_the_negatives_are_shared_out():
    splits = assign(classes(cat=100, dog=25) | {f"none/{i}": frozenset() for i in range(50)})
    assert sizes(splits, "cat") == (64, 16, 20)
    assert sizes(splits, "dog") == (16, 4, 5)
    assert sizes(splits, "none") == (32, 8, 10)


def test_several_labels_are_stratified_by_the_rarest():
    labels = classes(cat=200) | {f"both/{i}": frozenset({"cat", "yak"}) for i in range(25)}
    assert {sizes(assign(labels, seed=seed), "both") for seed in range(5)} == {(16, 4, 5)}


def test_the_draw_is_the_same_in_every_process_and_follows_the_seed():
    labels = classes(cat=6)
    assert list(assign(labels).values()) == ["test", "train", "train", "train", "train", "val"]
    assert assign(labels, seed=1) != assign(labels)


@pytest.mark.parametrize(
    ("size", "settings", "expected"),
    [
        (1, {}, (1, 0, 0)),
        (2, {}, (1, 1, 0)),
        (3, {}, (1, 1, 1)),
        (3, {"test": 0}, (2, 1, 0)),
        (3, {"test": 0.9, "val": 0.9}, (1, 1, 1)),
    ],
)
def test_small_classes(size, settings, expected):
    assert sizes(assign(classes(cat=100, yak=size), **settings), "yak") == expected


def test_many_small_classes_keep_the_overall_shares():
    assert sizes(assign(classes(**{f"c{i}": 7 for i in range(100)}))) == (448, 112, 140)


@pytest.mark.parametrize("seed", range(5))
def test_large_groups_keep_the_overall_shares(seed):
    labels = classes(**{f"c{i}": 100 for i in range(10)})
    owners = random.Random(seed).choices(range(25), weights=range(1, 26), k=len(labels))
    groups = dict(zip(labels, map(str, owners), strict=True))
    splits = assign(labels, together=[groups], seed=seed)
    assert sizes(splits) == pytest.approx((640, 160, 200), abs=30)


def test_one_huge_group_is_trained_on_and_the_rest_is_shared():
    labels = classes(cat=1000)
    train, val, test = sizes(assign(labels, together=[{f"cat/{i}": "g" for i in range(820)}]))
    assert (train, val, test) == (820, 80, 100)


def test_given_test_rows_are_the_only_ones():
    marks = {f"cat/{i}": "test" if i < 3 else "train" for i in range(30)}
    splits = assign(classes(cat=53), marks)
    assert sizes(splits) == (40, 10, 3)
    assert [splits[f"cat/{i}"] for i in range(3)] == ["test"] * 3


def test_given_val_rows_are_the_only_ones():
    assert sizes(assign(classes(cat=51), {"cat/0": "val"})) == (40, 1, 10)


def test_test_is_a_share_of_the_unmarked_videos():
    marks = {f"cat/{i}": "train" for i in range(60)}
    splits = assign(classes(cat=110), marks)
    assert sizes(splits) == (80, 20, 10)
    assert {splits[video] for video in marks} == {"train", "val"}


def test_unmarked_members_follow_the_marked_one_nearest_to_training():
    marks = {"cat/0": "train", "cat/1": "val", "cat/2": "test", "cat/4": "train", "cat/5": "val"}
    groups = {f"cat/{i}": "g" if i < 4 else "h" for i in range(7)}
    splits = assign(classes(cat=7), marks, [groups])
    assert splits == marks | {"cat/3": "train", "cat/6": "train"}


def test_links_chain_across_mappings_and_through_unlabelled_videos():
    together = [{"cat/0": "k", "other": "k"}, {"other": "x", "cat/1": "x", "cat/2": "k"}]
    splits = assign(classes(cat=3), {"cat/0": "test"}, together)
    assert splits == {"cat/0": "test", "cat/1": "test", "cat/2": "train"}


def test_an_unlabelled_test_folder_does_not_prevent_a_test_draw():
    assert sizes(assign(classes(cat=25), {"test/a": "test"})) == (16, 4, 5)


def test_videos_added_one_by_one_stay_put_and_keep_the_shares():
    splits = {}
    for size in range(1, 101):
        kept, splits = splits, assign(classes(cat=size), kept=splits)
        assert kept.items() <= splits.items()
    assert sizes(splits) == (64, 16, 20)


def test_new_videos_make_up_for_removed_ones():
    kept = assign(classes(cat=100))
    labels = {v: names for v, names in classes(cat=120).items() if kept.get(v) != "test"}
    splits = assign(labels, kept=kept)
    assert all(split == kept.get(video, "test") for video, split in splits.items())


def test_given_overrides_kept():
    labels = classes(cat=51)
    kept = assign(labels)
    trained, tested = (next(v for v in kept if kept[v] == split) for split in ("train", "test"))
    assert assign(labels, {tested: "train"}, kept=kept)[tested] != "test"
    assert sizes(assign(labels, {trained: "test"}, kept=kept)) == (40, 10, 1)
    assert sizes(assign(labels, {trained: "val"}, kept=kept)) == (40, 1, 10)


@pytest.mark.parametrize(
    ("first", "second"), [("train", "val"), ("train", "test"), ("val", "test")]
)
def test_a_new_link_moves_a_unit_towards_training(first, second):
    labels = classes(cat=25)
    kept = assign(labels)
    pair = [next(v for v in kept if kept[v] == split) for split in (first, second)]
    splits = assign(labels, together=[dict.fromkeys(pair, "g")], kept=kept)
    assert splits == kept | dict.fromkeys(pair, first)


def test_a_class_whose_training_videos_have_gone_takes_one_back():
    kept = assign(classes(cat=25)) | {"yak/0": "test", "yak/1": "val", "yak/2": "train"}
    splits = assign(classes(cat=25, yak=2), kept=kept)
    assert (splits["yak/0"], splits["yak/1"]) == ("test", "train")


def test_val_is_drawn_again_when_all_of_it_has_gone():
    kept = assign(classes(cat=100))
    labels = {v: names for v, names in classes(cat=100).items() if kept[v] != "val"}
    splits = assign(labels, kept=kept)
    assert sizes(splits) == (51, 13, 20)
    assert all(splits[video] == "test" for video in kept if kept[video] == "test")


videos = st.sampled_from([f"v{i}" for i in range(24)])
labellings = st.dictionaries(videos, st.frozensets(st.sampled_from("abcd"), max_size=2), min_size=4)
links = st.lists(st.dictionaries(videos, st.sampled_from("ghijk"), max_size=8), max_size=2)
markings = st.dictionaries(videos, st.sampled_from(SPLITS), max_size=4)
earlier = st.dictionaries(videos, st.sampled_from(SPLITS))
shares = st.fixed_dictionaries(
    {"test": st.sampled_from([0, 0.2, 0.9]), "val": st.sampled_from([0.01, 0.2, 0.9])}
)


def values_per_key(result, together):
    found = defaultdict(set)
    for at, keys in enumerate(together):
        for video in keys.keys() & result.keys():
            found[at, keys[video]].add(result[video])
    return found.values()


@given(labellings, markings, links, earlier, shares)
def test_marks_hold_in_any_order_and_on_a_second_call(labels, marks, together, kept, settings):
    splits = assign(labels, marks, together, kept, **settings)
    assert splits.keys() == labels.keys()
    marked = {video: marks[video] for video in labels if video in marks}
    for video, mark in marked.items():
        may_be_drawn = mark == "train" and "val" not in marked.values()
        assert splits[video] == mark or (may_be_drawn and splits[video] == "val")
    assert assign(labels, marks, together, splits, **settings) == splits
    turned = [backwards(keys) for keys in reversed(together)]
    assert assign(backwards(labels), backwards(marks), turned, kept, **settings) == splits


@given(labellings, links, earlier, shares)
def test_units_stay_whole_and_every_class_is_trained_on(labels, together, kept, settings):
    splits = assign(labels, {}, together, kept, **settings)
    assert all(len(found) == 1 for found in values_per_key(splits, together))
    trained = {name for video in labels if splits[video] == "train" for name in labels[video]}
    assert trained == set().union(*labels.values())
    assert not any(kept.get(video) == "train" for video in labels if splits[video] == "test")


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(0, 9))
def test_each_class_is_within_a_video_of_its_shares(counts, seed):
    splits = assign(classes(**{f"c{i}": count for i, count in enumerate(counts)}), seed=seed)
    for i, count in enumerate(counts):
        found = sizes(splits, f"c{i}/")
        assert [size > 0 for size in found] == [True, count > 1, count > 2]
        assert found[1:] == pytest.approx((0.16 * count, 0.2 * count), abs=1)


def test_folds_are_stratified_even_and_seeded():
    labels = classes(cat=50, dog=7, yak=3)
    folds = draw_folds(labels, together=[], folds=5, seed=0)
    assert Counter(folds.values()) == dict.fromkeys(range(5), 12)
    per_class = Counter((video[:3], fold) for video, fold in folds.items())
    assert sorted(per_class["dog", fold] for fold in range(5)) == [1, 1, 1, 2, 2]
    assert sorted(per_class["yak", fold] for fold in range(5)) == [0, 0, 1, 1, 1]
    assert draw_folds(labels, together=[], folds=5, seed=1) != folds


@given(labellings, links)
def test_folds_keep_units_whole_in_any_order(labels, together):
    labels = labels | classes(cat=3)
    folds = draw_folds(labels, together=together, folds=3, seed=0)
    assert folds.keys() == labels.keys()
    assert set(folds.values()) == {0, 1, 2}
    assert all(len(found) == 1 for found in values_per_key(folds, together))
    assert draw_folds(backwards(labels), together=together[::-1], folds=3, seed=0) == folds


@pytest.mark.parametrize("folds", [1, 4])
def test_folds_need_enough_units(folds):
    with pytest.raises(UserError, match=f"with {folds} folds.* there are 3"):
        draw_folds(classes(cat=4), together=[{"cat/0": "g", "cat/1": "g"}], folds=folds, seed=0)
