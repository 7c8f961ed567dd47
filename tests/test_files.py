import os
import pickle
import random

import pytest

from vistory.errors import UserError
from vistory.files import LocalPath, S3Path, locate, read_user_file

ODD_NAMES = ["a b.mp4", "take #1.mp4", "100%.mp4", "a%20b.mp4", "a+b&c?.mp4", "видео/動画 é.mp4"]


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    if request.param == "local":
        return locate(str(tmp_path / "root"))
    return locate(f"s3://{request.getfixturevalue('bucket')}/root")


def fill(folder, *paths):
    for path in paths:
        (folder / path).write(path.encode())


def listed(folder, *wanted):
    return sorted(entry.path for entry in folder.walk(*wanted))


def test_writing_replaces_the_file_and_its_fingerprint(root):
    file = root / "deep/er/file.bin"
    file.write(b"first")
    before = file.entry()
    assert (before.path, before.size, file.read()) == ("file.bin", 5, b"first")
    assert file.entry().fingerprint == before.fingerprint
    file.write(b"other")
    if isinstance(file, LocalPath):
        # Two quick writes can fall within one tick of the disk's clock.
        os.utime(file.path, (1, 1))
    assert file.read() == b"other"
    assert file.entry().fingerprint != before.fingerprint


def test_walk_and_entry_agree(root):
    fill(root, "a.txt", "sub/b.txt")
    walked = {entry.path: entry.fingerprint for entry in root.walk()}
    assert walked == {path: (root / path).entry().fingerprint for path in ["a.txt", "sub/b.txt"]}


def test_walk_filters_by_file_name_and_leaves_out_hidden_files(root):
    fill(root, "a.txt", "b.bin", "a/c.bin", "b/a.bin", ".a", "b/._a.bin", ".git/a.txt")
    assert listed(root) == ["a.txt", "a/c.bin", "b.bin", "b/a.bin"]
    assert listed(root, lambda name: name.startswith("a")) == ["a.txt", "b/a.bin"]
    assert listed(root / ".git") == ["a.txt"]


def test_odd_names_survive_listing_and_reading(root):
    fill(root, *ODD_NAMES)
    assert listed(root) == sorted(ODD_NAMES)
    filesystem, arrow_root = root.arrow_filesystem()
    for name in ODD_NAMES:
        file = root / name
        assert locate(str(file)) == file
        with file.open(file.entry().size) as reader:
            assert reader.read() == file.read() == name.encode()
        with filesystem.open_input_file(f"{arrow_root}/{name}") as reader:
            assert reader.read() == name.encode()


def test_a_folder_is_not_confused_with_siblings_that_start_like_it(root):
    fill(root, "cat/a", "cat/sub/b", "cats/c", "cat.txt", "cat-2/d")
    assert listed(root / "cat") == ["a", "sub/b"]
    assert (root / "cat").entry() is None
    assert (root / "cat.t").entry() is None
    (root / "cat").delete_folder()
    assert listed(root) == ["cat-2/d", "cat.txt", "cats/c"]


def test_delete_removes_one_file(root):
    fill(root, "a", "ab")
    (root / "a").delete()
    assert listed(root) == ["ab"]


def test_a_missing_place(root):
    fill(root, "kept")
    missing = root / "missing"
    missing.delete()
    missing.delete_folder()
    assert (missing.entry(), listed(missing), listed(root)) == (None, [], ["kept"])
    with pytest.raises(FileNotFoundError):
        missing.read()
    with pytest.raises(FileNotFoundError), missing.open(10) as reader:
        reader.read(1)


@pytest.mark.parametrize("path", ["missing.csv", "folder", "folder/file/below"])
def test_a_user_file_that_is_no_file_is_named(root, path):
    fill(root, "folder/file")
    with pytest.raises(UserError, match=f"The labels file .*root/{path} "):
        read_user_file(root / path, "labels file")


def test_an_empty_file(root):
    (root / "empty").write(b"")
    with (root / "empty").open(0) as reader:
        assert reader.read(1) == (root / "empty").read() == b""
    assert (root / "empty").entry().size == 0


def test_seeking_and_reading_across_blocks(root):
    data = random.Random(0).randbytes(1_300_000)
    (root / "big").write(data)
    with (root / "big").open(len(data)) as reader:
        for start, length in [(524_280, 20), (0, 7), (100, 1_100_000), (1_299_990, 99)]:
            assert reader.seek(start) == start
            assert reader.read(length) == data[start : start + length]
        assert reader.seek(-5, os.SEEK_END) == len(data) - 5
        assert reader.seek(-600_000, os.SEEK_CUR) == reader.tell() == len(data) - 600_005
        assert reader.read() == data[-600_005:]
        reader.seek(len(data) + 10)
        assert reader.read(1) == b""


def test_what_arrow_writes_can_be_read(root):
    fill(root, "first")
    filesystem, path = (root / "second").arrow_filesystem()
    with filesystem.open_output_stream(path) as writer:
        writer.write(b"from arrow")
    assert (root / "second").read() == b"from arrow"


def test_names_parents_and_pickling(root):
    file = root / "a/b.mp4"
    assert (file.name, file.parent.name, file.parent.parent) == ("b.mp4", "a", root)
    assert locate(f"{root}/").canonical() == root.canonical()
    assert pickle.loads(pickle.dumps(file)) == file


def test_s3_fetches_only_the_blocks_that_are_read(bucket, monkeypatch):
    file = S3Path(bucket, "big")
    file.write(bytes(5_000_000))
    fetched, get = [], S3Path._get

    def counting_get(self, **options):
        fetched.append(get(self, **options))
        return fetched[-1]

    monkeypatch.setattr(S3Path, "_get", counting_get)
    with file.open(5_000_000) as reader:
        for position in [0, 4_900_000, 100_000, 4_950_000]:
            reader.seek(position)
            reader.read(32_768)
    assert len(fetched) == 2
    assert sum(map(len, fetched)) < 1_100_000


def test_s3_lists_past_the_first_page(s3, bucket):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    keys = [f"{number:04}" for number in range(1005)]
    for key in keys:
        # Straight into the server's memory, which is far quicker than a request each.
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket, key, b"")
    assert s3.list_objects_v2(Bucket=bucket)["IsTruncated"]
    assert listed(locate(f"s3://{bucket}")) == keys


def test_s3_folder_markers_are_not_files(s3, bucket):
    for key in ["root/", "root/sub/", "root/sub/a"]:
        s3.put_object(Bucket=bucket, Key=key)
    root = S3Path(bucket, "root")
    assert listed(root, lambda name: True) == ["sub/a"]
    root.delete_folder()
    assert s3.list_objects_v2(Bucket=bucket)["KeyCount"] == 0


@pytest.mark.parametrize(
    "use", [S3Path.entry, S3Path.read, listed, lambda file: file.write(b""), S3Path.delete_folder]
)
def test_a_missing_bucket_is_not_taken_for_a_missing_file(s3, use):
    with pytest.raises(OSError, match=r"s3://no-such-bucket/key: .*NoSuchBucket") as caught:
        use(locate("s3://no-such-bucket/key"))
    assert not isinstance(caught.value, FileNotFoundError)


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    fill(LocalPath(tmp_path), "elsewhere/a", "root/b")
    for name, target in {"linked": "../elsewhere", "up": ".", "broken": "x", "own": "own"}.items():
        (tmp_path / "root" / name).symlink_to(target)
    assert listed(LocalPath(tmp_path / "root")) == ["b", "broken", "linked/a", "own"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    file = LocalPath(tmp_path / "file")
    file.write(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        file.write(b"new")
    assert (file.read(), list(tmp_path.iterdir())) == (b"old", [file.path])


def test_a_local_path_is_absolute_and_has_no_dots(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "link").symlink_to("a/b")
    monkeypatch.chdir(tmp_path / "a")
    monkeypatch.setenv("HOME", str(tmp_path))
    expected = {
        "./b/": "a/b",
        "b/..": "a",
        "../link": "link",
        "../link/../x": "a/x",
        "~/x": "x",
        "~no-such-user.mp4": "a/~no-such-user.mp4",
    }
    for text, path in expected.items():
        assert str(locate(text)) == str(tmp_path / path)
    assert locate("../link").canonical() == str(tmp_path / "a/b")


@pytest.mark.parametrize("text", ["", "  ", "s3://", "s3:///key", "gs://bucket/key"])
def test_other_locations_are_refused(text):
    with pytest.raises(UserError, match=r"empty|neither a local path nor"):
        locate(text)
