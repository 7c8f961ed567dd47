"""A linear SVM on mean-pooled features, to compare the levels with."""

import numpy as np
from scipy import sparse

from vistory.arrays import Bools, Floats, unit_length
from vistory.config import Story
from vistory.story.accuracy import credit, mean_credit
from vistory.story.levels import fit_svms, one_by_one
from vistory.story.svm import Inputs
from vistory.story.vocabulary import Told, Vocabulary

COSTS = (0.1, 0.3, 1.0, 3.0)


def mean_pooled_svm(
    learned: Floats, told: list[Told], is_val: Bools, test: Floats, settings: Story, *, refit: bool
) -> list[list[str]]:
    """Each slot's words for `test`, from centred, unit-length means. Validation chooses C."""
    vocabulary = Vocabulary.of(told, settings)
    targets = vocabulary.targets(told, all_captions=False)

    def inputs_of(means: Floats) -> Inputs:
        return Inputs(sparse.csr_array((len(means), 0)), unit_length(means - learned.mean(axis=0)))

    def words(cost: float, rows: Bools, others: Floats) -> list[list[str]]:
        (svms,) = fit_svms(inputs_of(learned), targets, [rows], cost, one_by_one)
        return vocabulary.best(svms(inputs_of(others)))[0]

    val_told = [told[row] for row in np.flatnonzero(is_val).tolist()]
    cost = max(
        COSTS,
        key=lambda it: mean_credit(credit(words(it, ~is_val, learned[is_val]), val_told)) or 0,
    )
    return words(cost, ~is_val | refit, test)
