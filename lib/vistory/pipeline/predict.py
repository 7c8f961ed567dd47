"""Write every video's classes, objects and scenes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vistory.arrays import Streams, take_rows
from vistory.head import Head
from vistory.pipeline.job import Job
from vistory.pipeline.ranking import Ranking
from vistory.store.predictions import class_columns, write_predictions

_VIDEOS_PER_PIECE = 8192


def predict(
    job: Job,
    known: Mapping[str, Sequence[Any]],
    embeddings: Streams,
    heads: Mapping[str, Head],
    ranking: Ranking | None,
) -> None:
    """`known` holds the columns that need no predicting, `video_id` among them."""
    names = job.config.names

    def pieces() -> Iterator[dict[str, Any]]:
        for start in range(0, len(known["video_id"]), _VIDEOS_PER_PIECE):
            rows = slice(start, start + _VIDEOS_PER_PIECE)
            own = take_rows(embeddings, rows)
            piece = {column: values[rows] for column, values in known.items()} | {
                "objects": heads["object"].top_names(own["object"], names.objects_per_video),
                "scenes": heads["scene"].top_names(own["scene"], names.scenes_per_video),
            }
            if ranking:
                probabilities = ranking.probabilities(own)
                accepted = probabilities >= ranking.thresholds
                piece |= class_columns(ranking.classes, probabilities, accepted)
            yield piece

    write_predictions(job.out.predictions, pieces())
