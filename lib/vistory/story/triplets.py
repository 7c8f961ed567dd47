"""The subject, verb and object of an English caption."""

from itertools import pairwise
from typing import TypeAlias

from vistory.story.phrases import LEADING_VERBS, PEOPLE, Phrase, phrases_of
from vistory.story.words import word_set, words_of

SLOTS = ("subject", "verb", "object")
#: Lower-case lemmas, with "" for an empty slot.
Triplet: TypeAlias = tuple[str, str, str]

#: In "a group of people", the noun after "of" says what is seen.
_MEASURES = word_set(
    """group bunch couple pair crowd team lot number set series variety herd flock pack litter band
    trio kind type sort piece slice bit chunk strip sheet loaf clove head stalk block slab pile
    stack handful half part portion row line collection"""
)
_MEDIA = word_set(
    """video clip footage scene picture image photo shot view close-up closeup recording animation
    compilation montage slideshow cartoon film"""
)
_PRONOUNS = {
    **dict.fromkeys(word_set("someone somebody anyone i you me"), "person"),
    **dict.fromkeys(word_set("they we everyone everybody"), "people"),
    **dict.fromkeys(word_set("he him"), "man"),
    "she": "woman",
    **dict.fromkeys(
        word_set(
            """it them us something anything everything nothing himself herself itself themselves
            other"""
        ),
        "",
    ),
}
#: "in front of a car" and "on top of a box" are prepositions.
_PLACES = word_set("front top side middle back edge end bottom")
_RELATIVES = word_set("who which that")
#: In "sings and plays a guitar", the guitar is not sung.
_INTRANSITIVE = word_set("sing dance talk speak sit stand walk run jump lie laugh smile cry swim")
_NOTHING = Phrase("clause", "")


def triplet_of(caption: str) -> Triplet:
    """Who does what to what in the caption's main clause. A passive is turned round."""
    phrases = _without_opening(_with_heads_after_of(phrases_of(words_of(caption))))
    main = _main_verb(phrases)
    subject = next((_name(it) for it in phrases[:main] if it.kind == "noun" and it.head), "")
    if main == len(phrases):
        return subject, "", ""
    main = _after_leading_verbs(phrases, main)
    verb, rest = phrases[main], phrases[main + 1 :]
    if verb.passive:
        return _agent(rest), verb.head, subject
    # "peels and slices an apple"
    if [it.kind for it in rest[:2]] == ["and", "verb"] and verb.head not in _INTRANSITIVE:
        rest = rest[2:]
    return subject, verb.head, _object(rest)


def is_person(word: str) -> bool:
    return word in PEOPLE


def with_people_merged(triplet: Triplet) -> Triplet:
    """The triplet with "person" for each person word. The verb stays: a cook cooks."""
    subject, verb, thing = triplet
    return (
        "person" if is_person(subject) else subject,
        verb,
        "person" if is_person(thing) else thing,
    )


def _with_heads_after_of(phrases: list[Phrase]) -> list[Phrase]:
    kept: list[Phrase] = []
    for phrase in phrases:
        if phrase.kind == "noun" and len(kept) > 1 and _only_introduces(kept[-2], kept[-1]):
            del kept[-2:]
        kept.append(phrase)
    return kept


def _only_introduces(noun: Phrase, link: Phrase) -> bool:
    if noun.kind != "noun":
        return False
    if noun.head in _MEDIA:
        return link.head in ("of", "about")
    return link.head == "of" and (not noun.head or noun.head in _MEASURES or noun.head in _PLACES)


def _without_opening(phrases: list[Phrase]) -> list[Phrase]:
    """Drop "there is", "this is", "in the kitchen" and "a video shows" before the subject."""
    start = 0
    while True:
        first, second, third = [*phrases[start : start + 3], *[_NOTHING] * 3][:3]
        if first.kind == "verb" and first.head == "be":
            start += 1
        elif first.kind == "noun" and not _name(first) and second.head == "be":
            start += 2
        elif first.kind == "preposition" and second.kind == "noun":
            if third.kind != "noun" and third.head != "be":
                return phrases[start:]
            start += 2
        elif (
            first.head in _MEDIA and second.head == "show" and _acts(phrases[start + 2 : start + 4])
        ):
            start += 2
        else:
            return phrases[start:]


def _acts(phrases: list[Phrase]) -> bool:
    return [phrase.kind for phrase in phrases] == ["noun", "verb"]


def _main_verb(phrases: list[Phrase]) -> int:
    """The index of the first clause's verb, or the length of `phrases` if there is none."""
    verbs: list[int] = []
    for at, phrase in enumerate(phrases):
        before = phrases[at - 1] if at else _NOTHING
        if verbs and phrase.kind == "clause" and phrase.head not in _RELATIVES:
            break
        if phrase.kind != "verb":
            continue
        if verbs and (before.kind == "and" or (at > 1 and _starts_new_subject(phrases, at))):
            break
        if phrase.finite and before.head not in _RELATIVES:
            if phrase.head == "be":
                # "a man is in a kitchen cooking"
                verbs.append(at)
                continue
            return at
        verbs.append(at)
    # What someone wears describes them: "a man wearing a hat playing a guitar".
    dull = ("be", "wear", "dress")
    return min(verbs, key=lambda at: phrases[at].head in dull, default=len(phrases))


def _starts_new_subject(phrases: list[Phrase], verb: int) -> bool:
    """As in "a man singing and a woman dances", but not "wearing a hat and a coat dances"."""
    joined = phrases[verb - 2].kind == "and" and phrases[verb - 1].kind == "noun"
    return joined and (is_person(_name(phrases[verb - 1])) or phrases[verb - 3].kind == "verb")


def _after_leading_verbs(phrases: list[Phrase], at: int) -> int:
    while True:
        verb = phrases[at]
        first, second = [*phrases[at + 1 : at + 3], _NOTHING, _NOTHING][:2]
        leads = verb.head in LEADING_VERBS or (verb.passive and verb.head in ("show", "see"))
        if leads and first.kind == "verb":
            at += 1
        elif (leads or verb.head == "go") and first.head == "to" and second.kind == "verb":
            at += 2
        else:
            return at


def _agent(rest: list[Phrase]) -> str:
    for phrase, following in pairwise(rest):
        if phrase.kind == "clause":
            break
        if phrase.head == "by" and following.kind == "noun":
            return _name(following)
    return ""


def _object(rest: list[Phrase]) -> str:
    """The direct object, or failing that the object of a preposition."""
    for phrase in rest:
        if phrase.kind == "noun" and phrase.head:
            # "himself" and "something" are objects too, though they name nothing.
            return _name(phrase)
        if phrase.kind not in ("noun", "preposition"):
            break
    return ""


def _name(noun: Phrase) -> str:
    return _PRONOUNS.get(noun.head, noun.head)
