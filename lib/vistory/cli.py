"""The `vistory` command. The stages are imported late, so that `--help` is quick."""

import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from vistory.console import printable, say
from vistory.errors import UserError
from vistory.files import Location, locate, read_user_file

if TYPE_CHECKING:
    from vistory.config import Config
    from vistory.pipeline.job import Job
    from vistory.pipeline.labelled import LabelSource

_VIDEOS_HELP = "A folder, an s3:// prefix or one video."
Videos: TypeAlias = Annotated[str, typer.Argument(metavar="VIDEOS", help=_VIDEOS_HELP)]
Out: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="FOLDER", help="Where results go.", show_default="vistory-out/NAME"),
]
Labels: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|none",
        help="A table video,label[,split][,group].",
        show_default="the class folders",
    ),
]
Captions: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A table video,caption[,split], to learn stories from."),
]
Classes: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The classes to rank, one name a line, trained or not."),
]
Frames: TypeAlias = Annotated[
    int | None, typer.Option(help="Frames per video.", show_default="8 to 64, by length")
]
ConfigFile: TypeAlias = Annotated[
    str | None, typer.Option("--config", metavar="FILE", help="Settings in YAML.")
]
Assignments: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as seed=1. Repeatable."),
]
Moved: TypeAlias = Annotated[
    bool, typer.Option("--moved", help="OUT's videos are the same ones, in a new place.")
]
Verbose: TypeAlias = Annotated[bool, typer.Option("--verbose", help="Show Ray's own messages.")]

app = typer.Typer(
    help="Understand a video collection: its classes, objects and scenes.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def run(
    videos: Annotated[
        str | None, typer.Argument(metavar="[VIDEOS]", help=f"{_VIDEOS_HELP} None runs a demo.")
    ] = None,
    out: Out = None,
    labels: Labels = None,
    captions: Captions = None,
    classes: Classes = None,
    tune: Annotated[bool, typer.Option("--tune", help="Sweep first, and use the winner.")] = False,
    frames: Frames = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    moved: Moved = False,
    verbose: Verbose = False,
) -> None:
    """Extract features, learn classes and stories, and predict for every video."""
    config = _config(config_file, assignments, frames)
    if videos is None:
        if labels is not None or captions is not None:
            raise UserError("A labels or captions file needs the VIDEOS that it describes.")
        from vistory.demo import demo_folder, make_demo

        say("No VIDEOS given, so this is the demo: clips made from public-domain photographs")
        make_demo(demo_folder())
        names = ("demo", "labels.csv", "captions.csv")
        videos, labels, captions = (str(demo_folder() / name) for name in names)
    job = _job(locate(videos), out, config, moved, verbose)
    from vistory.pipeline.run import run

    run(job, _label_source(labels), _optional(captions), _optional(classes), tune=tune)


@app.command()
def extract(
    videos: Videos,
    out: Out = None,
    frames: Frames = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    moved: Moved = False,
    verbose: Verbose = False,
) -> None:
    """Extract the features of new and changed videos, and nothing else."""
    job = _job(locate(videos), out, _config(config_file, assignments, frames), moved, verbose)
    from vistory.pipeline.run import extract_features

    extract_features(job)


@app.command()
def predict(
    videos: Videos,
    out: Out = None,
    model: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The OUT of a run, or its model folder.")
    ] = None,
    classes: Classes = None,
    frames: Frames = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    moved: Moved = False,
    verbose: Verbose = False,
) -> None:
    """Apply a trained model, or just class names, to other videos."""
    config = _config(config_file, assignments, frames)
    from vistory.pipeline.apply import Models, apply, find_models, with_recipe_of
    from vistory.pipeline.job import open_job

    models = Models() if model is None else find_models(locate(model))
    trained = models.either
    job = open_job(
        locate(videos),
        _optional(out),
        with_recipe_of(trained, config) if trained else config,
        moved=moved,
        verbose=verbose,
        revisions=trained.revisions if trained else None,
        suffix="-predictions",
    )
    apply(job, models, _optional(classes))


@app.command()
def evaluate(
    videos: Videos,
    out: Out = None,
    labels: Labels = None,
    captions: Captions = None,
    frames: Frames = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    moved: Moved = False,
    verbose: Verbose = False,
) -> None:
    """Write the papers' tables for these videos, with the defaults beside the papers' methods."""
    job = _job(locate(videos), out, _config(config_file, assignments, frames), moved, verbose)
    from vistory.pipeline.evaluate import evaluate

    evaluate(job, _label_source(labels), _optional(captions))


@app.command()
def tune(
    videos: Videos,
    out: Out = None,
    labels: Labels = None,
    captions: Captions = None,
    trials: Annotated[int | None, typer.Option(help="In all.", show_default="30")] = None,
    frames: Frames = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    moved: Moved = False,
    verbose: Verbose = False,
) -> None:
    """Search the settings on validation videos, and write the winner to best.yaml."""
    by_flag = [] if trials is None else [f"sweep.trials={trials}"]
    config = _config(config_file, [*(assignments or []), *by_flag], frames)
    job = _job(locate(videos), out, config, moved, verbose)
    from vistory.pipeline.sweep import tune

    tune(job, _label_source(labels), _optional(captions))


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end the job.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="vistory")
    except (UserError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)


def _config(file: str | None, assignments: list[str] | None, frames: int | None) -> "Config":
    from vistory.config import parse_config

    text = b"" if file is None else read_user_file(locate(file), "configuration file")
    by_flag = [] if frames is None else [f"sampling.frames={frames}"]
    return parse_config(text, [*(assignments or []), *by_flag])


def _job(videos: Location, out: str | None, config: "Config", moved: bool, verbose: bool) -> "Job":
    from vistory.pipeline.job import open_job

    return open_job(videos, _optional(out), config, moved=moved, verbose=verbose)


def _optional(text: str | None) -> Location | None:
    return None if text is None else locate(text)


def _label_source(labels: str | None) -> "LabelSource":
    if labels is None:
        return "folders"
    return "none" if labels.lower() == "none" else locate(labels)
