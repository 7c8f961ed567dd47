"""The `predict` command: a run's model, or just class names, on other videos."""

from vistory.config import Config
from vistory.errors import UserError
from vistory.files import Location
from vistory.pipeline.extract import extract
from vistory.pipeline.job import Job
from vistory.pipeline.meanings import check_names
from vistory.pipeline.predict import predict
from vistory.pipeline.ranking import new_among, rank, read_classes
from vistory.pipeline.summary import say_files, say_videos
from vistory.store.model import Model, load_model


def find_model(place: Location) -> Model:
    """`place` is a run's OUT, or its model folder."""
    model = None if place.entry() else load_model(place / "model") or load_model(place)
    if model is None:
        raise UserError(f"{place} holds no model. Give --model the OUT of a run that had labels.")
    return model


def with_recipe_of(model: Model, config: Config) -> Config:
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


def apply(job: Job, model: Model | None, classes: Location | None) -> None:
    if job.out.metrics.entry() or (job.out.model / "model.json").entry():
        raise UserError(f"{job.out.root} holds the results of a run. Choose another --out.")
    if model and model.recipe["id"] != job.features.recipe.id:
        raise UserError("A backbone's files have changed since the model was trained.")
    trained = model.classes if model else []
    wanted = read_classes(classes) if classes else trained
    check_names(job, trained, new_among(wanted, trained))
    heads = model.heads if model else job.load_heads()
    job.claim_out()
    extracted = extract(job)
    predict(
        job,
        {"video_id": [video.video_id for video in extracted.videos]},
        job.features.mean_embeddings(extracted.videos),
        heads,
        rank(job, model, wanted) if wanted else None,
    )
    say_videos(extracted)
    say_files(job.out, ["predictions.parquet"])
