"""triplets.parquet: what was made of each caption."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import write_table
from vistory.story.triplets import SLOTS, Triplet


def write_triplets(
    location: Location,
    triplets: Mapping[str, Sequence[Triplet]],
    sentences: Mapping[str, Sequence[str]],
) -> None:
    """A ready-made triplet has no caption."""
    columns = {
        "video_id": [video for video, own in triplets.items() for _ in own],
        "caption": [
            it for video, own in triplets.items() for it in sentences.get(video, [None] * len(own))
        ],
    }
    for index, slot in enumerate(SLOTS):
        columns[slot] = [triplet[index] for own in triplets.values() for triplet in own]
    write_table(location, pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))))
