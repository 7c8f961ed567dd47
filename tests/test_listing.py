import os
import sys

import pytest

from vistory.corpus.listing import list_videos
from vistory.errors import UserError
from vistory.files import locate


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    is_local = request.param == "local"
    folder = locate(str(tmp_path) if is_local else f"s3://{request.getfixturevalue('bucket')}")
    videos = ["b.mp4", "dogs/A.MOV", "dogs/young/c.WebM", "a.mp4/d.avi"]
    others = ["notes/read.txt", "b.mp4.json", "mp4", "dogs/._A.MOV", ".trash/e.mp4"]
    for path in videos + others:
        (folder / path).write(path.encode())
    return folder


def test_videos_are_listed_in_id_order_whatever_the_case_of_their_extension(folder):
    collection = list_videos(folder)
    assert list(collection.videos) == ["a.mp4/d.avi", "b.mp4", "dogs/A.MOV", "dogs/young/c.WebM"]
    for video_id, entry in collection.videos.items():
        assert (collection.root / video_id).read() == video_id.encode()
        assert entry.size == len(video_id)


def test_a_single_video_is_listed_as_in_its_folder(folder):
    single, whole = list_videos(folder / "dogs/A.MOV"), list_videos(folder / "dogs")
    assert single.root == whole.root
    assert single.videos == {"A.MOV": whole.videos["A.MOV"]}


def test_a_single_file_must_be_a_video(folder):
    with pytest.raises(UserError, match=r"read\.txt is not a video file.* \.mp4 "):
        list_videos(folder / "notes/read.txt")


def test_a_folder_without_videos_is_refused(folder):
    with pytest.raises(UserError, match=r"No videos below .*/notes\..* \.mp4 "):
        list_videos(folder / "notes")


def test_an_empty_folder_is_told_from_a_missing_one(tmp_path):
    with pytest.raises(UserError, match="No videos below"):
        list_videos(locate(str(tmp_path)))
    with pytest.raises(UserError, match="missing does not exist"):
        list_videos(locate(str(tmp_path / "missing")))


def test_a_missing_prefix_is_refused(bucket):
    with pytest.raises(UserError, match=f"No videos below s3://{bucket}/missing"):
        list_videos(locate(f"s3://{bucket}/missing"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_refused_in_a_message_that_can_be_printed(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.mp4")).touch()
    with pytest.raises(UserError, match="not UTF-8") as caught:
        list_videos(locate(str(tmp_path)))
    assert rb"'caf\xe9.mp4'" in str(caught.value).encode()
