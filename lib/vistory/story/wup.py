"""Wu and Palmer's similarity of two words, with the values of nltk's `wup_similarity`.

nltk walks the taxonomy anew for each pair of senses, which is too slow for whole vocabularies.
Here each sense is walked once.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias

#: nltk's WordNetCorpusReader.
WordNet: TypeAlias = Any
#: A sense's ancestors by name, with the steps up to each, in the order that nltk prefers them.
_Ancestry: TypeAlias = dict[str, int]

#: The verbs form many trees, which nltk joins under a root of this name.
_ROOT = "*ROOT*"


@dataclass(frozen=True, slots=True)
class _Concept:
    """An ancestor of some of a word's senses."""

    depth: int
    #: The senses below it, each with the steps up to it, nearest first.
    senses: list[tuple[int, _Ancestry]]


@lru_cache(maxsize=2**19)
def wup(wordnet: WordNet, a: str, b: str, *, pos: Literal["n", "v"], best_sense: bool) -> float:
    """From 0 to 1, for the words' first senses or for their most similar pair of senses.

    Equal words give 1, even if WordNet lacks them. Otherwise an empty or unknown word gives 0.
    """
    if not a or not b:
        return 0.0
    if a == b:
        return 1.0
    above_b = _concepts(wordnet, b, pos, best_sense)
    best = 0.0
    for name, concept in _concepts(wordnet, a, pos, best_sense).items():
        if name not in above_b:
            continue
        for steps_a, sense_a in concept.senses:
            for steps_b, sense_b in above_b[name].senses:
                score = 2 * concept.depth / (2 * concept.depth + steps_a + steps_b)
                if score <= best:
                    break
                if name == next(shared for shared in sense_a if shared in sense_b):
                    best = score
    return best


@lru_cache(maxsize=2**15)
def _concepts(wordnet: WordNet, word: str, pos: str, every_sense: bool) -> dict[str, _Concept]:
    """The ancestors of the word's senses, deepest first, so that good scores are met early."""
    synsets = wordnet.synsets(word.replace(" ", "_"), pos)
    concepts: dict[str, _Concept] = {}
    for synset in synsets if every_sense else synsets[:1]:
        ancestry = _ancestry(synset)
        for name, steps in ancestry.items():
            depth = 1 if name == _ROOT else wordnet.synset(name).max_depth() + 1
            concepts.setdefault(name, _Concept(depth, [])).senses.append((steps, ancestry))
    for concept in concepts.values():
        concept.senses.sort(key=lambda sense: sense[0])
    return dict(sorted(concepts.items(), key=lambda item: -item[1].depth))


def _ancestry(synset: Any) -> _Ancestry:
    # Of several ways up to an ancestor, the shortest comes last and stays.
    heights = dict(sorted(synset.hypernym_distances(), key=lambda pair: -pair[1]))
    ranked = [
        (-above.min_depth(), above != synset, above.name(), synset.shortest_path_distance(above))
        for above in heights
    ]
    if synset.pos() == "v":
        ranked.append((0, True, _ROOT, max(heights.values()) + 1))
    return {name: steps for _, _, name, steps in sorted(ranked)}
