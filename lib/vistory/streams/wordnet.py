"""Open WordNet 3.0 with nltk: from a folder, from the system, or fetched on first use."""

import io
import warnings
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from platformdirs import user_cache_path

from vistory.errors import UserError

_DEBIAN_FOLDER = Path("/usr/share/wordnet")
#: Where the database lies in Debian's folder, Princeton's archive and nltk_data.
_SUBFOLDERS = ("", "dict", "wordnet", "corpora/wordnet")
_ARCHIVES = ("", "wordnet.zip", "corpora/wordnet.zip")
_LEXICOGRAPHER_FILES = 45
_HOW_TO_GET = (
    "Install it with `apt-get install wordnet-base`, or run "
    "`python -m nltk.downloader -d FOLDER wordnet` on a machine with internet access, "
    "copy FOLDER here and give it as the WordNet folder."
)


def open_wordnet(folder: str | None) -> Any:
    """nltk's WordNetCorpusReader. Without a folder, an installed copy, or else a download."""
    if folder is None:
        return _read(installed_wordnet() or _download())
    database = _database_in(Path(folder).expanduser())
    if database is None:
        raise UserError(
            f"The WordNet folder {folder} holds neither data.noun nor corpora/wordnet.zip. "
            + _HOW_TO_GET
        )
    return _read(database)


def installed_wordnet() -> Path | None:
    """The folder or zip file of a copy that needs no download."""
    import nltk

    folders = [*map(Path, nltk.data.path), _DEBIAN_FOLDER, _download_folder()]
    return next(filter(None, map(_database_in, folders)), None)


def _database_in(folder: Path) -> Path | None:
    places = [folder / name for name in _SUBFOLDERS if (folder / name / "data.noun").is_file()]
    archives = (folder / name for name in _ARCHIVES)
    places += [path for path in archives if path.suffix == ".zip" and path.is_file()]
    return places[0].resolve() if places else None


def _download_folder() -> Path:
    return user_cache_path("vistory") / "nltk_data"


def _download() -> Path:
    import nltk

    folder = _download_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _register(folder)
        nltk.download(
            "wordnet", str(folder), quiet=True, raise_on_error=True, print_error_to=io.StringIO()
        )
    except (OSError, ValueError, SyntaxError) as error:
        raise UserError(f"WordNet could not be downloaded ({error}). {_HOW_TO_GET}") from None
    return folder.resolve() / "corpora" / "wordnet.zip"


def _register(folder: Path) -> None:
    """nltk reads and writes only below the folders on its data path."""
    import nltk

    if str(folder) not in nltk.data.path:
        nltk.data.path.append(str(folder))


@cache
def _read(database: Path) -> Any:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetError

    class EnglishReader(WordNetCorpusReader):  # type: ignore[misc]
        def open(self, file: str) -> Any:
            # Debian leaves this list of topic names out, and similarities do not use it.
            if file == "lexnames":
                return io.StringIO("".join(f"{n} {n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this map, which would load a second WordNet."""

    zipped = database.is_file()
    _register(database.parent if zipped else database)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            reader = EnglishReader(f"{database}/wordnet/" if zipped else str(database), None)
            version = reader.get_version()
            # The data files are read lazily, so look near their ends now for a cut one.
            warnings.filterwarnings("error", "No WordNet synset")
            reader.synsets("weekend", "n")
            reader.synsets("rain", "v")
    except (OSError, ValueError, BadZipFile, WordNetError, StopIteration, UserWarning) as error:
        raise UserError(f"WordNet in {database} cannot be read ({error}). {_HOW_TO_GET}") from None
    if version != "3.0":
        raise UserError(f"WordNet in {database} is version {version}, not 3.0. {_HOW_TO_GET}")
    return reader
