import itertools
import os
import shutil
import zipfile

import nltk
import pytest

from vistory.errors import UserError
from vistory.story.wup import wup
from vistory.streams import wordnet as source
from vistory.streams.wordnet import open_wordnet


@pytest.fixture(scope="module")
def archive(database, tmp_path_factory):
    """WordNet as nltk's server packs it."""
    if database.is_file():
        return database
    path = tmp_path_factory.mktemp("archive") / "wordnet.zip"
    with zipfile.ZipFile(path, "w") as packed:
        for file in filter(os.path.isfile, database.iterdir()):
            packed.write(file, f"wordnet/{file.name}")
    return path


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(source, "_DEBIAN_FOLDER", tmp_path / "absent")
    monkeypatch.setattr(source, "user_cache_path", lambda name: tmp_path / name)


@pytest.mark.parametrize(
    ("a", "b", "pos", "best_sense", "expected"),
    [
        ("dog", "cat", "n", False, 6 / 7),
        ("ship", "boat", "n", False, 10 / 11),
        ("hit", "slap", "v", False, 1 / 4),
        ("car", "automobile", "n", False, 1),
        ("ice cream", "icecream", "n", False, 1),
        ("zxqv", "zxqv", "n", False, 1),
        ("zxqv", "dog", "n", True, 0),
        ("guitar", "eat", "v", True, 0),
        ("", "dog", "n", True, 0),
        ("", "", "v", False, 0),
    ],
)
def test_known_values(wordnet, a, b, pos, best_sense, expected):
    assert wup(wordnet, a, b, pos=pos, best_sense=best_sense) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("pos", "words"),
    [
        ("n", "person man woman dog animal water guitar onion food entity paris car"),
        ("v", "move walk run slice chop eat drink be sing talk dance"),
    ],
)
def test_values_are_those_of_nltk(wordnet, pos, words):
    for a, b in itertools.permutations(words.split(), 2):
        pairs = itertools.product(wordnet.synsets(a, pos), wordnet.synsets(b, pos))
        scores = [one.wup_similarity(other) for one, other in pairs]
        assert wup(wordnet, a, b, pos=pos, best_sense=False) == pytest.approx(scores[0])
        assert wup(wordnet, a, b, pos=pos, best_sense=True) == pytest.approx(max(scores))


def test_an_unpacked_nltk_data_folder_is_read(archive, tmp_path, bare_machine):
    shutil.unpack_archive(archive, tmp_path / "mine/corpora")
    reader = open_wordnet(str(tmp_path / "mine"))
    assert wup(reader, "dog", "cat", pos="n", best_sense=False) == pytest.approx(6 / 7)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("data.adj", lambda data: data.replace(b"WordNet 3.0", b"WordNet 3.1"), "version 3.1"),
        ("data.noun", lambda data: data[:100_000], "cannot be read"),
    ],
)
def test_another_version_or_a_cut_file_is_refused(archive, tmp_path, name, damage, message):
    shutil.unpack_archive(archive, tmp_path)
    file = tmp_path / "wordnet" / name
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UserError, match=message):
        open_wordnet(str(tmp_path))


def test_a_folder_without_wordnet_says_how_to_get_it(tmp_path):
    with pytest.raises(UserError, match=r"holds neither data\.noun.*wordnet-base"):
        open_wordnet(str(tmp_path))


def test_a_broken_archive_says_how_to_get_it(tmp_path):
    (tmp_path / "wordnet.zip").write_text("not a zip file")
    with pytest.raises(UserError, match=r"cannot be read.*wordnet-base"):
        open_wordnet(str(tmp_path))


# nltk's downloader refuses servers on loopback, so these two stand in for it.
def test_wordnet_is_fetched_once_into_the_cache(archive, bare_machine, monkeypatch, tmp_path):
    calls = []

    def download(package, folder, **options):
        calls.append((package, folder))
        (tmp_path / folder / "corpora").mkdir()
        shutil.copy(archive, tmp_path / folder / "corpora")

    monkeypatch.setattr(nltk, "download", download)
    for _ in range(2):
        similarity = wup(open_wordnet(None), "dog", "cat", pos="n", best_sense=False)
        assert similarity == pytest.approx(6 / 7)
    assert calls == [("wordnet", str(tmp_path / "vistory/nltk_data"))]


def test_a_failed_download_says_how_to_get_it(bare_machine, monkeypatch, capsys):
    def fail(*arguments, **options):
        yield nltk.downloader.ErrorMessage(None, "no route")

    monkeypatch.setattr(nltk.downloader.Downloader, "incr_download", fail)
    with pytest.raises(UserError, match=r"no route.*wordnet-base"):
        open_wordnet(None)
    assert capsys.readouterr() == ("", "")
