"""Write every video's classes, objects and scenes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vistory.arrays import Streams, take_rows
from vistory.corpus.labels import Annotations
from vistory.head import Head
from vistory.pipeline.job import Job
from vistory.store.model import Model
from vistory.store.predictions import class_columns, write_predictions

_VIDEOS_PER_PIECE = 8192


def predict(
    job: Job,
    ids: Sequence[str],
    embeddings: Streams,
    heads: Mapping[str, Head],
    model: Model | None,
    *,
    annotations: Annotations,
    splits: Sequence[str | None],
) -> None:
    names = job.config.names

    def pieces() -> Iterator[dict[str, Any]]:
        for start in range(0, len(ids), _VIDEOS_PER_PIECE):
            rows = slice(start, start + _VIDEOS_PER_PIECE)
            own = take_rows(embeddings, rows)
            given = (annotations.labels.get(id_) for id_ in ids[rows])
            piece = {
                "video_id": ids[rows],
                "split": [
                    split or annotations.splits.get(id_)
                    for id_, split in zip(ids[rows], splits[rows], strict=True)
                ],
                "given_labels": [None if labels is None else sorted(labels) for labels in given],
                "objects": heads["object"].top_names(own["object"], names.objects_per_video),
                "scenes": heads["scene"].top_names(own["scene"], names.scenes_per_video),
            }
            if model:
                probabilities = model.classifier.probabilities(own)
                accepted = model.classifier.calibration.accepts(probabilities)
                piece |= class_columns(model.classes, probabilities, accepted)
            yield piece

    write_predictions(job.out.predictions, pieces())
