"""Every setting and its default."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from vistory.errors import UserError
from vistory.presets import PRESETS

Fraction = Annotated[float, Field(ge=0, lt=1)]
FrameCount = Annotated[int, Field(ge=1, le=1024)]
Stream = Literal["object", "scene", "generic"]
Precision = Literal["fp32", "bf16", "fp16", "int8"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Sampling(Settings):
    """Which frames stand for a video."""

    frames: FrameCount | None = None
    min_frames: FrameCount = 8
    max_frames: FrameCount = 64
    seconds_per_frame: PositiveFloat = 4.0
    keyframe_tolerance: Annotated[float, Field(ge=0, lt=0.5)] = 0.4

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min_frames > self.max_frames:
            raise ValueError("min_frames is above max_frames")
        return self


class Torchvision(Settings):
    """A torchvision classifier, with the user's weights or else its own from ImageNet."""

    architecture: str
    #: The class layer, or the first of VGG's and AlexNet's three linear layers.
    layer: Literal["fc8", "fc6"] = "fc8"
    weights: str | None = None
    labels: str | None = None


class Backbones(Settings):
    """The pretrained model behind each stream. A model named twice runs once."""

    object: Torchvision | str = "timm/vit_small_patch16_224.augreg_in21k"
    scene: Torchvision | str = "google/siglip-base-patch16-224"
    generic: Torchvision | str = "google/siglip-base-patch16-224"
    #: The class scores behind the story's foreground, if they are not the object stream's.
    story: Torchvision | str | None = None


class Names(Settings):
    """How objects and scenes are named in the results."""

    scene_list: str | None = None
    show_people: bool = False
    objects_per_video: PositiveInt = 10
    scenes_per_video: PositiveInt = 3


class Extraction(Settings):
    """Where and how the backbones run. None of this outdates stored features."""

    device: Literal["auto", "cpu", "gpu"] = "auto"
    precision: Literal["auto"] | Precision = "auto"
    actors: PositiveInt | None = None
    cpus_per_actor: PositiveInt | None = None
    batch_frames: PositiveInt | None = None


class Labels(Settings):
    negative: tuple[str, ...] = ("none", "none of these")
    separators: str = ";|"


class Split(Settings):
    test: Fraction = 0.2
    val: Annotated[float, Field(gt=0, lt=1)] = 0.2


class Fusion(Settings):
    """The OSF network and its training."""

    streams: Annotated[tuple[Stream, ...], Field(min_length=1)] = ("object", "scene", "generic")
    object_units: PositiveInt = 250
    scene_units: PositiveInt = 50
    generic_units: PositiveInt = 250
    fusion_units: PositiveInt = 250
    equal_lengths: bool = True
    linear_path: bool = True
    use_class_names: bool = True
    input_dropout: Fraction = 0.4
    dropout: Fraction = 0.3
    mixup: NonNegativeFloat = 0.6
    learning_rate: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.05
    batch_size: PositiveInt = 128
    max_epochs: PositiveInt = 200
    patience: PositiveInt = 15
    refit: bool = True

    def units_for(self, stream: str) -> int:
        units: int = getattr(self, f"{stream}_units")
        return units


class Explanations(Settings):
    """How the object and scene representation (OSR) is mined."""

    method: Literal["prototype", "ascent"] = "prototype"
    #: Eq. 2's lambda, and the ascent's learning rate and iterations.
    penalty: NonNegativeFloat = 1e-3
    step: PositiveFloat = 0.8
    steps: PositiveInt = 1000
    names: PositiveInt = 20
    groups: PositiveInt | None = None


class ZeroShot(Settings):
    method: Literal["text", "osr"] = "text"
    #: Eq. 6's T.
    top_classes: PositiveInt = 5
    word_vectors: str | None = None


class Story(Settings):
    """Subject, verb and object."""

    level: Literal["auto", "L1-FG", "L2-FG-BG", "L3-FG-BG", "L3-Temp"] = "auto"
    #: The paper's k, q (as a share of the frames) and c, and the SVMs' C.
    top_features: PositiveInt = 60
    top_frames: Annotated[float, Field(gt=0, le=1)] = 0.5
    top_responses: PositiveInt = 10
    cost: PositiveFloat = 0.35
    background: Literal["generic", "scores"] = "generic"
    foreground_weight: NonNegativeFloat = 0.4
    all_captions: bool = True
    word_gain: NonNegativeFloat = 0.07
    second_level_share: Fraction = 0.7
    merge_people: bool = False
    min_count: PositiveInt = 2
    most_words: PositiveInt = 1000
    wordnet: str | None = None


class Sweep(Settings):
    trials: PositiveInt = 30
    #: The values to try, by setting.
    space: dict[str, Annotated[list[Any], Field(min_length=1)]] = {
        "fusion.object_units": [125, 250, 500],
        "fusion.scene_units": [25, 50, 100],
        "fusion.generic_units": [125, 250, 500],
        "fusion.fusion_units": [125, 250, 500],
        "fusion.learning_rate": [0.0002, 0.0005, 0.001, 0.002],
        "fusion.weight_decay": [0.0, 0.05, 0.5],
        "fusion.input_dropout": [0.2, 0.4, 0.6],
        "fusion.dropout": [0.1, 0.3, 0.5],
        "fusion.mixup": [0.0, 0.3, 0.6, 1.0],
        "explanations.penalty": [0.0001, 0.001, 0.01, 0.1],
        "zero_shot.top_classes": [1, 2, 3, 5, 10],
        "story.top_features": [15, 30, 60, 120],
        "story.top_frames": [0.25, 0.5, 0.75, 1.0],
        "story.top_responses": [3, 5, 10, 20],
        "story.cost": [0.1, 0.2, 0.35, 0.7, 1.5],
    }


class Evaluation(Settings):
    cross_validate: bool = False
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: PositiveInt = 5
    class_splits: PositiveInt = 10
    target_classes: Annotated[float, Field(gt=0, lt=1)] = 0.33
    most_kernel_videos: NonNegativeInt = 3000


class Training(Settings):
    """Where the network is trained."""

    workers: PositiveInt = 1
    use_gpu: bool = False
    checkpoint_every_s: NonNegativeFloat = 15.0


class Config(Settings):
    preset: Literal["default", "paper", "paper-methods"] = "default"
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    sampling: Sampling = Sampling()
    backbones: Backbones = Backbones()
    names: Names = Names()
    extraction: Extraction = Extraction()
    labels: Labels = Labels()
    split: Split = Split()
    fusion: Fusion = Fusion()
    explanations: Explanations = Explanations()
    zero_shot: ZeroShot = ZeroShot()
    story: Story = Story()
    sweep: Sweep = Sweep()
    evaluation: Evaluation = Evaluation()
    training: Training = Training()


def preset(name: str) -> Config:
    return parse_config("", [f"preset={name}"])


def parse_config(text: str | bytes = "", assignments: Iterable[str] = ()) -> Config:
    """The defaults, overridden by the preset, a YAML document and `section.key=value` strings."""
    tree = _parse_yaml(text, "The configuration file") or {}
    if not isinstance(tree, dict):
        raise UserError("The configuration file must hold `key: value` lines.")
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, such as seed=1; got '{assignment}'.")
        _assign(tree, key.strip(), _parse_yaml(value, f"The value in --set {assignment}"))
    return _validated(_merged(PRESETS.get(str(tree.get("preset")), {}), tree))


def with_changes(config: Config, changes: Mapping[str, Any]) -> Config:
    """`changes` are by `section.key`."""
    tree = config.model_dump()
    for key, value in changes.items():
        _assign(tree, key, value)
    return _validated(tree)


def _validated(tree: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise UserError(_explain(error)) from None


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not valid YAML: {error}") from None


def _assign(tree: dict[str, Any], key: str, value: Any) -> None:
    *sections, leaf = key.split(".", 2)
    for section in sections:
        if not isinstance(tree.get(section), dict):
            tree[section] = {}
        tree = tree[section]
    tree[leaf] = value


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    # pydantic puts the name of a union's member into the path.
    path = [str(part) for part in problem["loc"] if part != Torchvision.__name__]
    if problem["type"] != "extra_forbidden":
        setting = ".".join(path[: 3 if path[0] == "backbones" else 2])
        return f"Setting {setting}: {problem['msg']}; got {problem['input']!r}."
    section: Any = Torchvision if len(path) == 3 else type(getattr(Config(), path[0], Config()))
    return f"Unknown setting {'.'.join(path)}. Valid here: {', '.join(section.model_fields)}."
