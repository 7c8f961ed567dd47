"""Class names as the mean of their words' vectors, from any file or download that gensim reads."""

import os
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np

from vistory.arrays import Floats, unit_length
from vistory.errors import UserError, some_of
from vistory.streams.cache import Derived, cached
from vistory.streams.class_names import words_of

_KEYED_VECTORS = {".kv", ".model", ".wordvectors"}


def version_of(source: str | None) -> object:
    """Changes when the file does."""
    path = Path(source or "").expanduser()
    return (str(path.resolve()), path.stat().st_mtime_ns) if path.is_file() else source


def word_vectors_of(source: str, names: Sequence[str]) -> Floats:
    """(names, width), of unit length. `source` is a file or the name of a gensim-data model."""
    path = Path(source).expanduser()

    def look_up() -> Derived:
        vectors = _load(source, path)
        known = [_known_words(name, vectors) for name in names]
        if unknown := [name for name, words in zip(names, known, strict=True) if not words]:
            raise UserError(
                f"The word vectors {source} know no word of {some_of(unknown)}. "
                "Rename the class, or use other vectors."
            )
        means = np.stack([vectors.get_mean_vector(words) for words in known])
        return {"vectors": unit_length(means)}, None

    return cached(("word vectors", version_of(source), list(names)), look_up)[0]["vectors"]


def _known_words(name: str, vectors: Any) -> list[str]:
    # Some vocabularies keep case, and know `Segway` or `TV` only.
    spellings = ([word, word.capitalize(), word.upper()] for word in words_of(name))
    found = (next((it for it in options if it in vectors), None) for options in spellings)
    return [word for word in found if word]


def _load(source: str, path: Path) -> Any:
    from gensim.models import KeyedVectors

    if not path.is_file() and (os.sep in source or path.suffix.lstrip(".").isalpha()):
        raise UserError(f"The word vectors {path} do not exist.")
    try:
        if not path.is_file():
            import gensim.downloader

            return gensim.downloader.load(source)
        if path.suffix in _KEYED_VECTORS:
            saved = KeyedVectors.load(str(path))
            return getattr(saved, "wv", saved)
        return _load_word2vec_or_glove(path)
    except (ValueError, EOFError, UnpicklingError) as error:
        raise UserError(f"Cannot read the word vectors {source}: {error}") from None


def _load_word2vec_or_glove(path: Path) -> Any:
    from gensim import utils
    from gensim.models import KeyedVectors

    with utils.open(str(path), "rb") as file:
        # word2vec starts with two counts, and GloVe with its first word.
        is_glove = len(file.readline().split()) != 2
    binary = ".bin" in path.suffixes
    return KeyedVectors.load_word2vec_format(str(path), binary=binary, no_header=is_glove)
