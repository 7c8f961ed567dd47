"""The `predict` command: a run's model, or just class names, on other videos."""

from dataclasses import dataclass

from vistory.config import Config
from vistory.errors import UserError
from vistory.files import Location
from vistory.pipeline.extract import extract
from vistory.pipeline.job import Job
from vistory.pipeline.meanings import check_names
from vistory.pipeline.predict import predict
from vistory.pipeline.ranking import new_among, rank, read_classes
from vistory.pipeline.stories import story_columns
from vistory.pipeline.summary import say_files, say_videos
from vistory.store.model import Model, StoryModel, Trained, load_model, load_story


@dataclass(frozen=True)
class Models:
    """Both take the features of one recipe."""

    classifier: Model | None = None
    story: StoryModel | None = None

    @property
    def either(self) -> Trained | None:
        return self.classifier or self.story


def find_models(place: Location) -> Models:
    """`place` is a run's OUT, or its model folder."""
    for folder in [] if place.entry() else [place / "model", place]:
        classifier, story = load_model(folder), load_story(folder)
        if classifier and story and classifier.recipe["id"] != story.recipe["id"]:
            raise UserError(
                f"The classifier and the story model in {folder} take different features. "
                "Run again with both labels and captions."
            )
        if classifier or story:
            return Models(classifier, story)
    raise UserError(f"{place} holds no model. Give --model the OUT of a run that trained one.")


def with_recipe_of(model: Trained, config: Config) -> Config:
    """A model fits only features that are made as those it was trained on."""
    trained, default = Config.model_validate(model.settings), Config()
    sections = {name: getattr(trained, name) for name in ("backbones", "sampling")}
    for name, section in sections.items():
        if getattr(config, name) not in (getattr(default, name), section):
            raise UserError(f"With --model, the model decides `{name}`. Leave that setting out.")
    for name in ("explanations", "zero_shot"):
        if getattr(config, name) == getattr(default, name):
            sections[name] = getattr(trained, name)
    return config.model_copy(update=sections)


def apply(job: Job, models: Models, classes: Location | None) -> None:
    model = models.classifier
    if job.out.metrics.entry() or next(job.out.model.walk(), None):
        raise UserError(f"{job.out.root} holds the results of a run. Choose another --out.")
    if models.either and models.either.recipe["id"] != job.features.recipe.id:
        raise UserError("A backbone's files have changed since the model was trained.")
    trained = model.classes if model else []
    wanted = read_classes(classes) if classes else trained
    check_names(job, trained, new_among(wanted, trained))
    heads = job.load_heads() if models.story or not model else {}
    heads |= model.heads if model else {}
    job.claim_out()
    extracted = extract(job)
    story = story_columns(job, models.story.teller, heads, extracted.videos) if models.story else {}
    predict(
        job,
        {"video_id": [video.video_id for video in extracted.videos], **story},
        job.features.mean_embeddings(extracted.videos),
        heads,
        rank(job, model, wanted) if wanted else None,
    )
    say_videos(extracted)
    say_files(job.out, ["predictions.parquet"])
