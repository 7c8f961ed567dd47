"""Group a caption's words into noun phrases, verb phrases and the words that link them."""

from dataclasses import dataclass
from typing import Literal

from vistory.story.words import END, Word, word_set

PEOPLE = word_set(
    """person people man woman boy girl lady guy child kid baby toddler infant teenager teen adult
    gentleman male female human individual someone somebody folk fellow dude lad youngster couple
    chef cook mother father mom dad son daughter brother sister husband wife friend student teacher
    player singer dancer musician guitarist actor actress performer artist athlete wrestler
    reporter journalist host narrator speaker doctor soldier policeman officer worker rider"""
)
#: Verbs that hand the sentence on to the next verb: "tries to open", "keeps running".
LEADING_VERBS = word_set("try attempt start begin continue keep seem appear want proceed pretend")
_BEFORE_PAST_PARTICIPLE = word_set("have get")
_SAME_IN_THE_PAST = word_set("cut put hit set shut split spread read hurt run beat shred cast pet")
#: These describe a noun more often than they say what it did: "a bowl filled with rice".
_STATES = word_set("dress fill cover make show display place seat surround attach park")
_SINGULAR = word_set("a an one another each every this")
#: Nouns that look like a verb's -ing form.
_THINGS = word_set(
    """building ceiling clothing wedding morning evening seasoning dressing icing frosting topping
    stuffing pudding dumpling duckling painting drawing recording meeting railing"""
)
#: After a thing, these are nouns: "a tennis match".
_EVENTS = word_set("match game race show scene display review report interview")
#: Pairs that the rules would take for a noun and its verb, or a verb and its object.
_COMPOUNDS = frozenset(
    tuple(pair.split("-"))
    for pair in word_set(
        """tv-show television-show talk-show game-show fashion-show reality-show cooking-show
        news-show cartoon-show comedy-show video-clip movie-clip news-clip news-report news-anchor
        game-play frying-pan cutting-board chopping-board swimming-pool mixing-bowl living-room
        dining-room parking-lot rolling-pin baking-dish baking-sheet baking-pan cooking-pot
        cooking-pan cooking-oil sewing-machine washing-machine wrestling-match boxing-match
        wrestling-ring boxing-ring singing-competition racing-game slide-show make-up"""
    )
)


@dataclass(frozen=True, slots=True)
class Phrase:
    kind: Literal["noun", "verb", "preposition", "and", "clause"]
    #: The lemma of the head word. Empty for a phrase of adjectives.
    head: str
    #: A verb that can carry a sentence: "is cutting" and "cuts", but not "cutting".
    finite: bool = False
    passive: bool = False
    plural: bool = False


def phrases_of(words: list[Word]) -> list[Phrase]:
    return _Reader(words).read()


class _Reader:
    def __init__(self, words: list[Word]) -> None:
        self._words = words
        self._at = 0
        self._phrases: list[Phrase] = []
        self._clause_has_verb = False
        self._clause_has_finite_verb = False
        self._subject: Phrase | None = None

    def read(self) -> list[Phrase]:
        while (word := self._peek()) is not END:
            if word.kind == "adverb":
                self._at += 1
            elif self._is_auxiliary() or (word.kind == "content" and self._starts_verb()):
                self._add(self._verb_phrase())
            elif word.kind in ("preposition", "and", "clause"):
                self._add(Phrase(word.kind, word.text))
                self._at += 1
            else:
                self._add(self._noun_phrase())
        return self._phrases

    def _peek(self, ahead: int = 0) -> Word:
        at = self._at + ahead
        return self._words[at] if 0 <= at < len(self._words) else END

    def _add(self, phrase: Phrase) -> None:
        after_preposition = self._after_preposition()
        self._phrases.append(phrase)
        if phrase.kind == "clause":
            self._clause_has_verb = self._clause_has_finite_verb = False
            self._subject = None
        elif phrase.kind == "verb" and (self._subject or phrase.head != "be"):
            self._clause_has_verb = True
            self._clause_has_finite_verb |= phrase.finite
        elif phrase.kind == "noun" and not self._subject and not after_preposition:
            self._subject = phrase

    def _after_preposition(self) -> bool:
        return bool(self._phrases) and self._phrases[-1].kind == "preposition"

    def _is_auxiliary(self) -> bool:
        word, following = self._peek(), self._peek(1)
        if word.text == "can":
            return self._peek(-1).kind != "determiner" and (
                following.kind == "be"
                or following.text == "not"
                or (following.form == "base" and following.mostly_verb)
            )
        return word.kind in ("be", "auxiliary")

    def _starts_verb(self) -> bool:
        """Whether a content word at the start of a phrase is a verb."""
        word, following = self._peek(), self._peek(1)
        if not word.verb or (word.text, following.noun) in _COMPOUNDS:
            return False
        last = self._phrases[-1] if self._phrases else Phrase("clause", "")
        has_object = following.kind in ("determiner", "pronoun")
        if last.kind == "noun":
            return True
        if last.head == "to":
            return word.form == "base" and (word.mostly_verb or has_object or self._after_verb())
        if last.kind == "preposition":
            return word.form == "ing" and (has_object or following.kind == "preposition")
        if last.kind == "verb":
            return word.form == "ing" and (last.head in LEADING_VERBS or last.passive or has_object)
        if last.head in ("who", "which", "that"):
            return word.form != "base" or word.mostly_verb
        if last.kind == "and" and not self._clause_has_verb:
            return word.form == "ing"
        if word.form == "past":
            return last.kind == "and" or has_object
        return word.form == "ing" or has_object or (word.mostly_verb and following.kind != "be")

    def _after_verb(self) -> bool:
        before = self._phrases[-2:-1]
        return any(it.head in LEADING_VERBS or it.head == "how" for it in before)

    def _verb_phrase(self) -> Phrase:
        auxiliary = ""
        while True:
            word = self._peek()
            if word.kind == "be":
                auxiliary = "be"
            elif self._is_auxiliary():
                auxiliary = "will"
            elif self._helps_next_verb():
                auxiliary = "be" if word.verb == "get" else word.verb
            elif word.kind != "adverb":
                break
            self._at += 1
        if auxiliary == "be":
            passive = word.form == "past" or word.text in _SAME_IN_THE_PAST
            # "a man is cut an onion" is a slip for the active.
            has_object = self._peek(1).kind in ("determiner", "pronoun")
            slip = word.form in ("base", "s") and (word.mostly_verb or has_object)
            if not (self._phrases and (word.form == "ing" or passive or slip)):
                return Phrase("verb", "be", finite=True)
            self._at += 1
            return Phrase("verb", word.verb, finite=True, passive=passive and not has_object)
        if not word.verb:
            return Phrase("verb", "be", finite=True)
        infinitive = self._peek(-1).text == "to"
        self._at += 1
        passive = not auxiliary and word.form == "past" and self._is_bare_passive(word)
        finite = bool(auxiliary) or not (word.form == "ing" or passive or infinitive)
        return Phrase("verb", word.verb, finite=finite, passive=passive)

    def _is_bare_passive(self, verb: Word) -> bool:
        following = self._peek()
        if following.kind != "preposition":
            return False
        has_later_verb = any(self._peek(ahead).kind == "be" for ahead in range(1, 5))
        return following.text == "by" or verb.verb in _STATES or has_later_verb

    def _helps_next_verb(self) -> bool:
        word, following = self._peek(), self._peek(1)
        if word.verb == "do":
            return following.text == "not" or (
                following.form == "base" and not following.can_be_noun
            )
        if word.verb not in _BEFORE_PAST_PARTICIPLE:
            return False
        is_past = following.form == "past" or following.text in _SAME_IN_THE_PAST
        return following.text == "been" or (is_past and self._peek(2).kind != "content")

    def _noun_phrase(self) -> Phrase:
        first = self._peek()
        if first.kind == "pronoun":
            self._at += 1
            return Phrase("noun", first.text, plural=first.text in ("they", "we", "you", "i"))
        singular = False
        while self._peek().kind == "determiner":
            singular = self._peek().text in _SINGULAR
            self._at += 1
        if self._peek(-1).text in ("one", "another") and self._peek().form in ("s", "ing"):
            return Phrase("noun", "")
        head: Word | None = None
        while True:
            word = self._peek()
            if word.text == "'s":
                head, singular = None, False
            elif word.kind == "content":
                if head and self._ends_noun_phrase(head, singular):
                    break
                if not self._is_modifier(head):
                    head = word
            elif head or not self._joins_modifiers():
                break
            self._at += 1
        return Phrase("noun", head.noun if head else "", plural=bool(head and head.plural))

    def _is_modifier(self, head: Word | None) -> bool:
        word, following = self._peek(), self._peek(1)
        if word.noun in PEOPLE:
            return False
        if not word.can_be_noun and word.form != "s":
            is_last = following.kind != "content" and head is None
            return not (word.form == "ing" and (is_last or word.text in _THINGS))
        if word.mostly_adjective:
            if following.kind == "and":
                return head is None and self._peek(2).mostly_adjective
            following = self._peek(2) if following.kind == "adverb" else following
            return head is None and (following.can_be_noun or following.mostly_adjective)
        return False

    def _joins_modifiers(self) -> bool:
        word, following = self._peek(), self._peek(1)
        if word.kind == "and":
            return self._peek(-1).mostly_adjective and following.mostly_adjective
        return word.kind == "adverb" and following.kind == "content" and following.form != "ing"

    def _ends_noun_phrase(self, head: Word, singular: bool) -> bool:
        """Whether the next content word is the verb of `head`, not the rest of a compound noun."""
        word, following = self._peek(), self._peek(1)
        if word.text == "can":
            return self._is_auxiliary()
        if not word.verb or (word.noun in PEOPLE and word.noun not in ("cook", "host")):
            return False
        if (head.text, word.noun) in _COMPOUNDS or (word.text, following.noun) in _COMPOUNDS:
            return False
        if word.form == "ing":
            return word.text not in _THINGS or head.noun in PEOPLE or following.kind == "determiner"
        if word.form == "past":
            # "a red haired woman", "cooking some tasty fried rice"
            describes = following.can_be_noun and head.noun not in PEOPLE
            if describes and (following.noun in PEOPLE or not self._wants_verb()):
                return False
            # "a gas stove", "the muddy ground"
            if not word.mostly_verb and head.noun not in PEOPLE and following.kind != "determiner":
                return False
            return not word.can_be_noun or not self._clause_has_finite_verb
        if not word.can_be_noun:
            return True
        if self._clause_has_finite_verb or following.kind == "be" or following.text == "of":
            return False
        is_opening = self._subject is None and self._after_preposition()
        is_one_thing = head.noun not in PEOPLE and not head.plural
        if is_opening and is_one_thing:
            return False
        if following.kind in ("determiner", "pronoun"):
            return True
        if is_one_thing and word.text in _EVENTS:
            return False
        # "a boy band sings"
        if word.form == "base" and following.mostly_verb and following.form == "s":
            return word.mostly_verb and not is_one_thing
        if head.noun in PEOPLE and head.noun not in ("baby", "male", "female", "human"):
            return True
        if word.form == "s":
            if self._subject and self._subject.plural:
                return False
            return word.mostly_verb or singular or (following is not END and self._wants_verb())
        if head.plural:
            return word.mostly_verb or not self._clause_has_verb
        return word.mostly_verb and self._wants_verb() and following.form != "ing"

    def _wants_verb(self) -> bool:
        """Whether no other word of the clause is plainly its verb."""
        if self._clause_has_verb:
            return False
        for ahead in range(1, 8):
            word = self._peek(ahead)
            if word.kind in ("and", "clause"):
                break
            if word.kind == "be" or (ahead == 1 and word.form == "ing"):
                return False
        return True
