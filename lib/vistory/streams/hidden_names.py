"""ImageNet-21k classes that no output names by default. The features keep them all."""

from collections.abc import Sequence

import numpy as np

from vistory.arrays import Bools


def _ids(text: str) -> frozenset[str]:
    return frozenset(text.split())


# WordNet 3.0 keeps the nouns for people together. They include slurs and judgements.
_PEOPLE = [("n09483738", "n11408414"), ("n02471300", "n02479332")]
_OTHER_PEOPLE = _ids("n00007846 n06340977 n07942152")
# What a person is seen doing: angler, archer, astronaut ... trumpeter, waiter, welder.
_ROLES = _ids("""
    n09793946 n09805324 n09818022 n09833536 n09834699 n09835506 n09842047 n09870096 n09874725
    n09894654 n09896685 n09903501 n09929298 n09989502 n10019406 n10036929 n10091651 n10098245
    n10101634 n10120671 n10136959 n10151760 n10153594 n10155849 n10185793 n10223177 n10226413
    n10252547 n10334009 n10340312 n10415037 n10514429 n10565667 n10599806 n10604380 n10605253
    n10618342 n10701180 n10732010 n10763383 n10773665
""")
# Animals, plants and things whose first name is, or holds, a slur or an obscenity.
_OFFENSIVE = _ids("""
    n01514668 n01792158 n01853870 n01897667 n02053584 n02083672 n02083780 n02125872 n02286089
    n02389346 n02570164 n03198500 n03317233 n03317510 n03447358 n03472937 n03597916 n03825788
    n03835197 n04533042 n04533199 n04581595 n05218119 n05526957 n06883725 n11603462 n11819509
    n12465557 n12528109 n12528768 n12572759 n12670334 n12764507 n12871859 n12928491 n13062421
    n13239736
""")


def is_harmless(synsets: Sequence[str]) -> Bools:
    return np.array([id_ in _ROLES or not _may_insult(id_) for id_ in synsets])


def _may_insult(id_: str) -> bool:
    if id_ in _OFFENSIVE or id_ in _OTHER_PEOPLE:
        return True
    return any(first <= id_ <= last for first, last in _PEOPLE)
