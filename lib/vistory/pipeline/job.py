"""What every command starts with: its videos and its OUT, checked before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vistory.config import Config
from vistory.console import count, say
from vistory.corpus.listing import Collection, list_videos
from vistory.corpus.tables import read_names
from vistory.errors import UserError
from vistory.files import LocalPath, Location, locate
from vistory.head import Head
from vistory.pipeline import cluster
from vistory.store.features import FeatureStore
from vistory.store.out import Out
from vistory.streams.heads import load_heads, scene_names
from vistory.streams.hub import HubModel
from vistory.streams.recipe import resolve_recipe


@dataclass(frozen=True)
class Job:
    collection: Collection
    out: Out
    features: FeatureStore
    config: Config
    verbose: bool

    def claim_out(self) -> None:
        """The first write, once every input has been found sound."""
        backbones = self.features.recipe.backbones.values()
        self.out.claim({backbone.name: backbone.revision for backbone in backbones})

    def load_heads(self) -> dict[str, Head]:
        """Before extraction, since a backbone may turn out to have no names."""
        names = self.config.names
        listed = (
            read_names(locate(names.scene_list), role="scene list") if names.scene_list else None
        )
        scenes = scene_names(listed)
        self.fetch_weights()
        return load_heads(self.features.recipe, scenes, show_people=names.show_people)

    def fetch_weights(self) -> None:
        """Download what is missing here, once, so that a failure is not met in every actor."""
        for checkpoint in self.features.recipe.columns.values():
            if isinstance(checkpoint, HubModel) and not checkpoint.is_downloaded():
                say(f"Downloading {checkpoint.name}")
                checkpoint.folder()

    def check_training_resources(self) -> None:
        """Ray would wait for ever for workers that it has no room for."""
        settings = self.config.training
        if settings.workers > 1 or settings.use_gpu:
            self.connect()
            for kind in ["CPU", "GPU"] if settings.use_gpu else ["CPU"]:
                if (available := cluster.total(kind)) < settings.workers:
                    raise UserError(
                        f"Training needs {count(settings.workers, kind)} (training.workers, "
                        f"training.use_gpu), but Ray has {available}."
                    )

    def connect(self) -> None:
        backbones = [Path(it.name) for it in self.features.recipe.backbones.values()]
        folders = [LocalPath(path) for path in backbones if path.is_absolute()]
        cluster.connect(
            shared=[self.collection.root, self.out.manifest, *folders], verbose=self.verbose
        )


def open_job(
    videos: Location,
    out: Location | None,
    config: Config,
    *,
    moved: bool = False,
    verbose: bool = False,
    revisions: Mapping[str, str] | None = None,
    suffix: str = "",
) -> Job:
    """`revisions` override those that OUT has pinned. `suffix` ends the default OUT's name."""
    out = out or _default_out(videos.name + suffix)
    if cluster.deleted_by_ray(out):
        raise UserError(
            "--out is inside Ray's temporary copy of the working directory, which Ray deletes. "
            "Give an absolute path or an s3:// URI."
        )
    collection = list_videos(videos)
    results = Out(out, videos=_identity(videos), moved=moved)
    recipe = resolve_recipe(config, {**results.revisions, **(revisions or {})})
    say(f"Found {count(len(collection.videos), 'video')} in {videos}")
    return Job(collection, results, FeatureStore(results.features, recipe), config, verbose)


def _default_out(name: str) -> Location:
    here = LocalPath(Path.cwd())
    return (
        LocalPath(Path.home()) if cluster.deleted_by_ray(here) else here
    ) / f"vistory-out/{name}"


def _identity(videos: Location) -> str:
    # Each upload of a working directory lands in a new place.
    if cluster.deleted_by_ray(videos):
        return videos.canonical().replace(str(Path.cwd()), "WORKING_DIR", 1)
    return videos.canonical()
