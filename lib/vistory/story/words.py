"""Split a caption into words, each with the parts of speech that it can have."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "content", "determiner", "pronoun", "be", "auxiliary", "preposition", "and", "clause", "adverb"
]
VerbForm: TypeAlias = Literal["", "base", "s", "ing", "past"]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CLOSED_CLASSES: dict[Kind, str] = {
    "determiner": """a an the some his her its their my your our this these those another each every
        any no several many few both all various one two three four five six seven eight nine
        ten""",
    "pronoun": """he she they i we you it him them me us someone somebody anyone everyone everybody
        something anything everything nothing himself herself itself themselves""",
    "be": "is are was were am be been being",
    "auxiliary": "will would could should may might must cannot",
    "preposition": """about above across after against along alongside amid among amongst around as
        at atop before behind below beneath beside between beyond by down during for from in infront
        inside into like near of off on onto out outside over regarding through throughout to toward
        towards under underneath up upon using via vs versus with within without""",
    "and": "and or but then",
    "clause": """who which that where while whilst when how what why because if whether until whose
        .""",
    "adverb": """there here not very also just still together away again now too so really almost
        apart forth aside outdoors indoors alone fast forward backward backwards well""",
}
_KINDS = {word: kind for kind, text in _CLOSED_CLASSES.items() for word in text.split()}
_TOKEN = re.compile(r"[^\W_]+(?:-[^\W_]+)*|[.!?;](?=\s)")
_CONTRACTED = {"s": "is", "re": "are", "m": "am", "ll": "will", "ve": "have"}
_BEFORE_CONTRACTION = word_set("he she it that there here who what they we you i")
_TITLES = word_set("mr mrs ms dr st vs")
# lemminflect offers several lemmas for these, or none.
_NOUN_LEMMAS = {
    **{
        word: word for word in word_set("news pants jeans shorts clothes sunglasses data media top")
    },
    **dict.fromkeys(word_set("chili chilli chilies chillies"), "chili"),
    "wheelies": "wheelie",
    "leaves": "leaf",
    "knives": "knife",
    "mans": "man",
    "mens": "man",
    "womans": "woman",
    "womens": "woman",
    "childrens": "child",
    "peoples": "people",
}


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    kind: Kind
    #: The Penn Treebank tag that the word has most often.
    tag: str = ""
    #: Its lemma as a noun, or the word itself.
    noun: str = ""
    #: Its lemma as a verb, if it can be one.
    verb: str = ""
    form: VerbForm = ""
    can_be_noun: bool = False

    @property
    def plural(self) -> bool:
        return self.noun != self.text or self.text == "people"

    @property
    def mostly_verb(self) -> bool:
        return bool(self.verb) and (self.tag.startswith("VB") or not self.can_be_noun)

    @property
    def mostly_adjective(self) -> bool:
        return self.tag.startswith("JJ")


END = Word("", "clause")


def words_of(caption: str) -> list[Word]:
    plain = unicodedata.normalize("NFKC", caption).lower()
    tokens = _TOKEN.findall(plain.replace(" as well as ", " and ").replace("&", " and "))
    texts: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        previous = texts[-1] if texts else ""
        if token in ".!?;":
            if len(previous) > 1 and previous not in _TITLES:
                texts.append(".")
        elif (previous, token) == ("it", "s") and _is_possessive(texts, following):
            texts[-1] = "its"
        elif token in _CONTRACTED and previous in _BEFORE_CONTRACTION:
            texts.append(_CONTRACTED[token])
        elif token == "s":
            # "a man's running", "a man's dog", "two chili's are cut"
            if _word(following).kind == "content":
                texts.append("is" if _word(following).form == "ing" else "'s")
        elif token == "t" and previous.endswith("n") and previous not in _KINDS:
            texts[-1:] = {"can": "can", "won": "will"}.get(previous, previous[:-1]), "not"
        else:
            texts.append(token)
    return [_word(text) for text in texts]


def _is_possessive(before: list[str], following: str) -> bool:
    """Whether "it's", with "it" the last of `before`, is a slip for "its"."""
    opens_clause = len(before) == 1 or _KINDS.get(before[-2]) in ("clause", "and")
    return not opens_clause and _word(following).form != "ing"


@lru_cache(maxsize=200_000)
def _word(text: str) -> Word:
    if text == "using":
        return Word(text, "content", "VBG", text, "use", "ing")
    if text in _KINDS:
        return Word(text, _KINDS[text], noun=text)
    if not text[:1].isalpha():
        return Word(text, "determiner")
    from lemminflect import getAllLemmas, getAllLemmasOOV
    from textblob.en import tag

    usual_tag = tag(text, tokenize=False)[0][1]
    lemmas = getAllLemmas(text)
    if usual_tag.startswith("RB") and "NOUN" not in lemmas and (lemmas or text.endswith("ly")):
        return Word(text, "adverb")
    if not lemmas and len(text) > 5 and text.endswith(("ing", "ed")) and "-" not in text:
        lemmas = getAllLemmasOOV(text, "VERB")
    elif not lemmas and not usual_tag.startswith("JJ"):
        is_plural = len(text) > 3 and text.endswith("s") and not text.endswith(("ss", "us", "is"))
        lemmas = (is_plural and getAllLemmasOOV(text, "NOUN")) or {"NOUN": (text,)}
    elif "VERB" not in lemmas and len(text) > 8 and text.endswith("ing") and "NOUN" in lemmas:
        # "weightlifting"
        lemmas = lemmas | getAllLemmasOOV(text, "VERB")
    noun = _NOUN_LEMMAS.get(text) or lemmas.get("NOUN", (text,))[0]
    verb = lemmas.get("VERB", ("",))[0]
    form = _form(text, verb)
    if form == "s" and "NOUN" not in lemmas:
        noun = verb
    # lemminflect knows "pan" and "log" only as verbs, and "t-shirt" not at all.
    tagged_as_noun = usual_tag.startswith("NN") and form != "ing"
    can_be_noun = "NOUN" in lemmas or not lemmas or tagged_as_noun or text in _NOUN_LEMMAS
    return Word(text, "content", usual_tag, noun or text, verb, form, can_be_noun)


def _form(text: str, verb: str) -> VerbForm:
    if not verb:
        return ""
    if text == verb:
        return "base"
    if text.endswith("ing"):
        return "ing"
    return "s" if text.endswith("s") else "past"
