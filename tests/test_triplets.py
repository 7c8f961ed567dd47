import time
from collections import Counter, defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vistory.story.triplets import is_person, triplet_of, with_people_merged

CASES = """
A farmer is feeding the geese.                          | farmer feed goose
Two otters juggled pebbles                              | otter juggle pebble
the women have painted the fence                        | woman paint fence
a heron is waiting                                      | heron wait -
a radish is being cut by a waiter                       | waiter cut radish
the lanterns were lit                                   | - light lantern
a canoe pulled by a swan                                | swan pull canoe
a radish is being grated into a jug                     | - grate radish
a goat gets chased by a goose                           | goose chase goat
a group of sailors are mending a sail                   | sailor mend sail
a bunch of ducks cross a lawn                           | duck cross lawn
a monk eats a piece of melon                            | monk eat melon
a video of a fox digging a hole                         | fox dig hole
this clip shows a nurse folding a towel                 | nurse fold towel
a nurse shows a towel                                   | nurse show towel
there is a plumber fixing a tap                         | plumber fix tap
there's a plumber who is fixing a tap                   | plumber fix tap
in a video game a knight climbs a tower                 | knight climb tower
a baby camel is licking a tennis racket                 | camel lick racket
a girl band sings                                       | band sing -
a young pretty woman washes a frying pan                | woman wash pan
a black and white goat jumps                            | goat jump -
a red haired tailor is ironing a scarf                  | tailor iron scarf
a badger is trying to open a crate                      | badger open crate
the toddler keeps dropping a spoon                      | toddler drop spoon
a pilot can juggle knives                               | pilot juggle knife
the mule doesn't pull the cart                          | mule pull cart
a walrus is shown eating a herring                      | walrus eat herring
Someone polishes a trumpet                              | person polish trumpet
she's tuning a harp                                     | woman tune harp
a crow is looking at itself                             | crow look -
a nun is playing with a ferret                          | nun play ferret
a tourist stands in front of a fountain                 | tourist stand fountain
a ferret licks it s paw                                 | ferret lick paw
it s a ferret chasing a sock                            | ferret chase sock
a farmer s dog herds the sheep                          | dog herd sheep
a man slices melon                                      | man slice melon
a robot dices turnips                                   | robot dice turnip
the melon slices are drying                             | slice dry -
a sailor wearing a cap is rowing a boat                 | sailor row boat
a boy with a kite runs while a dog digs a hole          | boy run -
a baker peels and grates a quince                       | baker peel quince
a monk sings and plays a lute                           | monk sing -
A swan sleeps. A boy throws a stick.                    | swan sleep -
a kettle on a gas stove                                 | kettle - -
a lighthouse at dusk                                    | lighthouse - -
sharpening a chisel                                     | - sharpen chisel
?!                                                      | - - -
"""


@pytest.mark.parametrize("case", [" ".join(line.split()) for line in CASES.strip().splitlines()])
def test_triplet(case):
    caption, expected = case.split(" | ")
    assert " ".join(word or "-" for word in triplet_of(caption)) == expected


def test_people_are_merged_in_the_subject_and_object_only():
    assert with_people_merged(("cook", "cook", "girl")) == ("person", "cook", "person")
    assert with_people_merged(("dog", "host", "")) == ("dog", "host", "")


TRICKY_WORDS = sorted({*CASES.split(), "t", "s", "can", "by", "to", "one", "do", "very", "which"})


@settings(max_examples=1500)
@given(st.text() | st.lists(st.sampled_from(TRICKY_WORDS), max_size=12).map(" ".join))
def test_any_text_gives_three_lower_case_words(caption):
    triplet = triplet_of(caption)
    assert len(triplet) == 3
    assert all(word == word.lower() and " " not in word for word in triplet)


@pytest.mark.parametrize("words", ["a group of ", "dogs run ", "is ", "trying to ", "very "])
def test_a_huge_caption_is_quick(words):
    triplet_of(words)
    start = time.process_time()
    triplet_of(words * 20_000)
    assert time.process_time() - start < 3


def test_three_quarters_of_msvd_test_clips_are_about_a_person(real_data):
    subjects = defaultdict(Counter)
    for line in (real_data / "msvd/sents_test_lc_nopunc.txt").read_text("utf-8").splitlines():
        clip, caption = line.split("\t")
        if subject := triplet_of(caption)[0]:
            subjects[clip][subject] += 1
    commonest = [max(sorted(counts), key=counts.get) for counts in subjects.values()]
    assert len(commonest) == 670
    assert 0.73 <= sum(map(is_person, commonest)) / 670 <= 0.79
