"""Groups of similar classes (the paper's Figure 5)."""

import numpy as np

from vistory.arrays import Floats, unit_length


def cosine_similarity(vectors: Floats) -> Floats:
    return unit_length(vectors) @ unit_length(vectors).T


def normalised_cut(similarity: Floats, groups: int | None, seed: int) -> list[int]:
    """Each class's group, numbered from 1 in order of appearance. By default about root K."""
    from sklearn.cluster import spectral_clustering

    classes = len(similarity)
    groups = groups or round(classes**0.5)
    if groups >= classes or groups == 1:
        return [min(index + 1, groups) for index in range(classes)]
    # A cut needs weights that are not negative, on a graph in one piece.
    affinity = similarity.astype(np.float64).clip(min=1e-3)
    np.fill_diagonal(affinity, 0)
    found = spectral_clustering(
        affinity, n_clusters=groups, assign_labels="cluster_qr", random_state=seed
    )
    numbers: dict[int, int] = {}
    return [numbers.setdefault(group, len(numbers) + 1) for group in found]
