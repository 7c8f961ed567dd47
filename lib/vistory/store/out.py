"""The layout of OUT, and whose results it holds."""

from collections.abc import Mapping

from vistory.errors import UserError
from vistory.files import Location
from vistory.store.formats import read_json, write_json


class Out:
    """Opening checks that the place is free or belongs to these videos. It writes nothing."""

    def __init__(self, root: Location, *, videos: str, moved: bool = False) -> None:
        self.root = root
        self.manifest = root / "vistory.json"
        self.features = root / "features"
        self.failures = root / "failures.parquet"
        self.splits = root / "splits.parquet"
        self.checkpoints = root / "checkpoints"
        self.model = root / "model"
        self.predictions = root / "predictions.parquet"
        self.explanations = root / "explanations.parquet"
        self.class_groups = root / "class_groups.parquet"
        self.triplets = root / "triplets.parquet"
        self.trials = root / "trials.parquet"
        self.best = root / "best.yaml"
        self.evaluation = root / "evaluation.json"
        self.evaluation_page = root / "evaluation.md"
        self.metrics = root / "metrics.json"
        self._videos = videos
        if root.entry():
            raise UserError(f"--out {root} is a file. Name a folder.")
        manifest = read_json(self.manifest)
        if manifest is None:
            self._refuse_to_overwrite()
        elif manifest["videos"] != videos and not moved:
            raise UserError(
                f"{root} holds the results for {manifest['videos']}, not for {videos}. "
                "Choose another --out, or pass --moved if these are the same videos in a new place."
            )
        #: The revision that each hub model had when it was first used here.
        self.revisions: dict[str, str] = manifest["revisions"] if manifest else {}

    def claim(self, revisions: Mapping[str, str]) -> None:
        """Record the videos and weights, which also proves that OUT is writable."""
        self.revisions = {**revisions, **self.revisions}
        write_json(self.manifest, {"videos": self._videos, "revisions": self.revisions})

    def _refuse_to_overwrite(self) -> None:
        # Everything below the root that this class names is vistory's to write.
        places = [it for it in vars(self).values() if isinstance(it, Location) and it != self.root]
        for place in places:
            if place.entry() or next(place.walk(), None):
                raise UserError(
                    f"{place} exists, and vistory has no record of writing it. "
                    "Choose another --out."
                )
