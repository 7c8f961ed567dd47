import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vistory.corpus.captions import Captions, read_captions
from vistory.corpus.listing import Collection
from vistory.errors import UserError
from vistory.files import Entry, LocalPath, locate

MSVD_HEADER = ",VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\n"
MSVD_MAPPING = "-x_1_2 vid1200\ny_3_4 vid1201\nz_5_6 vid1301\n"


def collection_of(root, *videos):
    return Collection(root, {video: Entry(video, 1, "1") for video in videos})


def read(folder, text, name="captions.csv", videos=("a.mp4", "sub/b.mp4")):
    if text is not None:
        (folder / name).write_bytes(text.encode())
    return read_captions(LocalPath(folder / name), collection_of(LocalPath(folder), *videos))


def test_a_table_of_captions(tmp_path):
    text = (
        'Video,Caption,Split\na.mp4,A  fox digs,Training\nb,"It stops, then\nruns",\n'
        "a,NaN,\ngone.mp4,x,\ngone.mp4,y,\nsub/b.mp4,,validation\na,A fox digs\n"
    )
    assert read(tmp_path, text) == Captions(
        {"a.mp4": ["A fox digs", "A fox digs"], "sub/b.mp4": ["It stops, then runs"]},
        {},
        {"a.mp4": "train", "sub/b.mp4": "val"},
        ("gone.mp4",),
    )


def test_ready_made_triplets_win_over_a_caption_column(tmp_path):
    text = "video,caption,subject,verb,object\na,x,Fox , DIG,hole\na,x,fox,run,NA\nb,x,,,\n"
    triplets = {"a.mp4": [("fox", "dig", "hole"), ("fox", "run", "")]}
    assert read(tmp_path, text) == Captions({}, triplets, {}, ())


@pytest.mark.parametrize(
    "text",
    [
        "video, caption, split\na, a fox digs, train\n",
        'video,caption,split\na,"a fox digs", train\n',
        "video,caption,split\na,a fox digs,train,\n",
    ],
)
def test_spaces_and_final_commas_are_not_taken_for_a_cut_caption(tmp_path, text):
    assert read(tmp_path, text) == Captions({"a.mp4": ["a fox digs"]}, {}, {"a.mp4": "train"}, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,caption\na,a fox, digging\n", "line 2: 'digging' is beyond"),
        ("video,caption,split\na,a fox, digging,test\n", "line 2: 'test' is beyond"),
        ("video,caption,split\na,a bus, train\n", "line 2: 'train' .* rest of 'a bus'"),
        ("video,caption,split\nb,x,val\na,a bus,train,\n", "line 3: 'train' .* rest of 'a bus'"),
        ("video,caption,notes\na,a fox, digging\n", "line 2: 'digging' .* rest of 'a fox'"),
        ('video,caption\na,"a fox\nb,a hen"\n', "line 2: .* over the row 'b,a hen'"),
        ("video,caption,split\na,x,train\na.mp4,y,test\n", "line 3: 'a.mp4' is in split 'test'"),
        ("video,caption,split\na,x,later\n", "line 2: 'later' is not a split"),
        ("video,caption\na,x\n,y\n", "line 3: the video is empty"),
        ("video,caption\nc,x\n", "line 2: 'c' is not a video .* 'a.mp4'"),
        ("video,caption\n", "has no captions"),
        ("video,caption\na,\n", "only empty captions"),
        ("video,text\na,x\n", "no column 'caption'"),
        ("video,subject,verb\na,x,y\n", "no column 'object'"),
        (MSVD_HEADER + "0,a,1,2,7,clean,9,German,Ein Fuchs\n", "line 2: the language is 'German'"),
        (None, "does not exist"),
    ],
)
def test_mistakes_in_a_table(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"captions\.csv.*{message}"):
        read(tmp_path, text)


MSVD_NAMES = [
    ("-x_1_2.avi", "y_3_4.avi", "z_5_6.avi"),
    ("vid1200.avi", "vid1201.avi", "vid1301.avi"),
]


def three_msvd_clips(videos):
    sentences = dict(zip(videos, (["a fox digs"], ["a hen runs"], ["a cow eats"]), strict=True))
    return Captions(sentences, {}, dict(zip(videos, ("train", "val", "test"), strict=True)), ())


@pytest.mark.parametrize("videos", MSVD_NAMES)
def test_msvd_corpus_table(tmp_path, videos):
    text = MSVD_HEADER + (
        "0,-x,1,2,7,clean,9,English,a fox digs\n1,-x,1,2,7,clean,9,German,Ein Fuchs\n\n"
        "2,y,3,4,7,clean,9,English,a hen runs\n3,z,5,6,7,unverified,9,English,a cow eats\n"
    )
    (tmp_path / "youtube_mapping.txt").write_text(MSVD_MAPPING)
    assert read(tmp_path, text, videos=videos) == three_msvd_clips(videos)


def test_msvd_corpus_table_has_no_splits_without_the_mapping(tmp_path):
    text = MSVD_HEADER + "0,y,3,4,7,clean,9,English,a hen runs\n"
    captions = read(tmp_path, text, videos=["y_3_4.avi"])
    assert captions == Captions({"y_3_4.avi": ["a hen runs"]}, {}, {}, ())


def write_msvd_sentences(folder):
    (folder / "sents_train_lc_nopunc.txt").write(b"vid1200\ta fox digs\nvid1200\t\n")
    (folder / "sents_val_lc_nopunc.txt").write(b"vid1201 a hen runs\r\n")
    (folder / "sents_test_lc_nopunc.txt").write(b"vid1301\ta cow eats")
    (folder / "youtube_mapping.txt").write(MSVD_MAPPING.encode())


@pytest.mark.parametrize("videos", MSVD_NAMES)
@pytest.mark.parametrize("name", ["", "sents_val_lc_nopunc.txt"])
def test_msvd_sentence_files(tmp_path, name, videos):
    write_msvd_sentences(LocalPath(tmp_path))
    assert read(tmp_path, None, name, videos) == three_msvd_clips(videos)


def test_a_damaged_msvd_mapping(tmp_path):
    write_msvd_sentences(LocalPath(tmp_path))
    (tmp_path / "youtube_mapping.txt").write_text("y_3_4 vid1\nz_5_6\n")
    with pytest.raises(UserError, match=r"youtube_mapping\.txt, line 2: 'z_5_6'"):
        read(tmp_path, None, "")


def test_msrvtt_json(tmp_path):
    document = {
        "videos": [{"video_id": "a", "split": "validate"}, {"video_id": "c", "split": "test"}],
        "sentences": [
            {"video_id": "a", "caption": "a fox digs"},
            {"video_id": "b", "caption": "a hen runs"},
            {"video_id": "b", "caption": None},
        ],
    }
    assert read(tmp_path, json.dumps(document), "info.json") == Captions(
        {"a.mp4": ["a fox digs"], "sub/b.mp4": ["a hen runs"]}, {}, {"a.mp4": "val"}, ("c",)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"sentences":\n[oops', "line 2: 'oops' is not JSON"),
        ("[]", "no 'sentences'"),
        ('{"sentences": ["x"]}', "Make it a list of objects"),
        ('{"sentences": [{"video_id": "a"}]}', r"sentences\[0\]: .* no text for 'caption'"),
        ('{"sentences": [{"video_id": 1, "caption": ""}]}', "no text for 'video_id'"),
    ],
)
def test_mistakes_in_json(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"info\.json.*{message}"):
        read(tmp_path, text, "info.json")


SENTENCES = st.text("xé ,;\"'", max_size=12).map(lambda text: " ".join(f"fox {text}".split()))
ROWS = st.lists(st.tuples(st.sampled_from(["a.mp4", "sub/b.mp4"]), SENTENCES), min_size=1)


def by_video(rows):
    return {video: [sentence for name, sentence in rows if name == video] for video, _ in rows}


@given(ROWS, st.sampled_from(",;\t"), st.permutations(range(3)))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, delimiter, order):
    text = io.StringIO()
    for row in [("video", "caption", "split"), *((*row, "test") for row in rows)]:
        csv.writer(text, delimiter=delimiter).writerow([row[at] for at in order])
    captions = read(tmp_path_factory.mktemp("table"), text.getvalue())
    assert captions.sentences == by_video(rows)
    assert captions.splits == dict.fromkeys(by_video(rows), "test")


@given(
    st.lists(st.sampled_from(["a bus", "train", "test"]), min_size=2, max_size=4).map(", ".join),
    st.sampled_from(["", ",split", ",notes", ",split,notes", ",notes,split"]),
    st.sampled_from(["", ",", ",,", ",val", ",val,"]),
)
def test_an_unquoted_comma_is_always_refused(tmp_path_factory, caption, columns, ending):
    with pytest.raises(UserError, match=r"line 2: .* double quotes"):
        read(tmp_path_factory.mktemp("table"), f"video,caption{columns}\na,{caption}{ending}\n")


def test_the_real_msvd_files_agree_on_the_split(real_data):
    folder = locate(str(real_data / "msvd"))
    clips = collection_of(folder, *(f"vid{number}.avi" for number in range(1, 1971)))
    splits = read_captions(folder, clips).splits
    assert [list(splits.values()).count(it) for it in ("train", "val", "test")] == [1200, 100, 670]
    from_table = read_captions(folder / "video_corpus_val.csv", clips).splits
    assert len(from_table) >= 100
    assert from_table.items() <= splits.items()
