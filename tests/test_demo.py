"""The README's first command, on the default backbones."""

import os
import subprocess
import sys
from pathlib import Path

from tests.commands import predictions

JOB = Path(__file__).parents[1] / "jobs/full_pipeline.py"


def test_the_demo_sees_what_is_in_its_clips_and_ray_stays_quiet(tmp_path):
    # An earlier test's embedded Ray leaves its settings behind.
    environment = {name: it for name, it in os.environ.items() if not name.startswith("RAY_AUTH")}
    done = subprocess.run(
        [sys.executable, JOB], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "ray" not in done.stdout.replace(str(tmp_path), "").lower()
    rows = predictions(tmp_path / "vistory-out/demo")
    assert len(rows) == 30
    assert all(row["labels"][0] == video.split("/")[0] for video, row in rows.items())
    assert any(name == "tabby" or name.endswith(" cat") for name in rows["cat/0.mp4"]["objects"])
    assert "rocket launch pad" in rows["rocket/0.mp4"]["scenes"]
    assert rows["cat/0.mp4"]["best_words"] == ["cat", "watch", "camera"]
