import re
from pathlib import Path

import pytest
import yaml

from vistory.config import Config, parse_config
from vistory.console import Progress, printable
from vistory.errors import UserError


def test_assignments_override_the_file_which_overrides_the_defaults():
    config = parse_config("seed: 3\nfusion:\n  dropout: 0.1\n  patience: 2", ["fusion.patience=5"])
    assert (config.seed, config.fusion.dropout, config.fusion.patience) == (3, 0.1, 5)
    assert config.sampling == Config().sampling


def test_numbers_are_read_as_people_type_them():
    assert parse_config("", ["fusion.learning_rate=1e-4"]).fusion.learning_rate == 0.0001


@pytest.mark.parametrize(
    ("text", "assignment", "message"),
    [
        ("", "fusion.droput=0.1", "Unknown setting fusion.droput. Valid here: .*dropout"),
        ("", "sampling.frames=0", "sampling.frames: .*greater than or equal to 1; got 0"),
        ("", "seed", "KEY=VALUE"),
        ("seed: [", "seed=1", "not valid YAML"),
        ("- seed", "seed=1", "key: value"),
    ],
)
def test_a_mistake_is_named(text, assignment, message):
    with pytest.raises(UserError, match=message):
        parse_config(text, [assignment])


def test_names_cannot_send_escape_sequences_to_the_terminal():
    assert printable("a\x1b[2Jé\r") == r"a\x1b[2Jé\r"


def test_progress_shows_the_rate_and_the_time_left(capsys):
    Progress("extracted", 1000, "videos", elapsed_s=1000).advance(250)
    assert capsys.readouterr().out == "  extracted: 250/1000,  0.25 videos/s, 50:00 left\n"


def test_the_docs_list_every_setting_with_its_default():
    page = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    rows = dict(re.findall(r"^\| `([a-z_.]+)` \| `(.+?)` \|", page, re.MULTILINE))
    documented = {key: yaml.safe_load(value.replace("\\|", "|")) for key, value in rows.items()}
    defaults = {}
    for name, section in Config().model_dump(mode="json").items():
        is_section = isinstance(section, dict)
        defaults |= (
            {f"{name}.{k}": v for k, v in section.items()} if is_section else {name: section}
        )
    tuning = (Path(__file__).parents[1] / "docs/tuning.md").read_text()
    documented["sweep.space"] = yaml.safe_load(tuning.split("```yaml")[1].split("```")[0])["sweep"][
        "space"
    ]
    assert documented == defaults
